#pragma once

#include "engine/ir/program.hpp"
#include "engine/session/recycler.hpp"
#include "engine/session/session.hpp"

namespace graphspec {

/// Refuses a step of too many batches.
void checkBatchCount(const SessionConfig& config);
/// Refuses that, and any other step that cannot be carried out.
void checkStep(const SessionConfig& config);

/// Streams the batches of one step through a program, and gathers its anchors.
class Step {
public:
  Step(const Graph& graph, const SessionConfig& config);

  /// Advances `batchIndex` past the step.
  NamedArrays run(Program& program, const NamedArrays& inputs, uint64_t& batchIndex);

private:
  [[nodiscard]] std::vector<Array> checkedInputs(const NamedArrays& inputs) const;

  const Graph& graph_;
  int64_t batches_;
  int64_t batchesPerUpdate_;
  Collective* collective_;
  std::vector<TensorId> inputs_;
  /// For each of the graph's anchors.
  std::vector<Anchor> anchors_;
  std::vector<Recycler> recyclers_;
};

} // namespace graphspec
