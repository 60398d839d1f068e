#pragma once

#include "engine/ir/graph.hpp"

#include <span>
#include <vector>

namespace graphspec {

struct Batch {
  /// How many batches came before. Random ops and optimizers depend on it.
  uint64_t index = 0;
  /// Whether the ops of `Section::Update` run.
  bool updates = true;
};

/// One array for each of a run's batches, in one block.
struct Stream {
  /// Has a batch axis in front.
  Array data;
  /// This many batches in a row share an entry.
  int64_t period = 1;
  /// A dynamic tensor has these entries instead of `data`.
  std::vector<Array> boxes;

  [[nodiscard]] Array at(int64_t batch) const {
    return data ? data.at(batch / period) : boxes[static_cast<size_t>(batch / period)];
  }
};

/// Consecutive batches.
struct BatchRun {
  std::span<const Stream> inputs;
  std::span<const Stream> anchors;
  uint64_t firstIndex = 0;
  int64_t count = 1;
  /// Divides `count`.
  int64_t batchesPerUpdate = 1;
};

/// A graph that is ready to run: the reference interpreter, or the tuned executor. It keeps the
/// weights and optimizer state between batches. The graph must outlive it.
class Program {
public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  /// Takes an array of the right type for each of `graph.tensors(TensorKind::Input)`, and only
  /// reads them. Writes `anchors`, which has an allocated array for each of `graph.anchors()`.
  virtual void run(std::span<const Array> inputs, std::span<const Array> anchors, Batch batch) = 0;

  /// Runs the batches in turn, unless the program is pipelined and overlaps them.
  virtual void runAll(const BatchRun& batches);

  /// A copy of the current value of a weight or of optimizer state.
  [[nodiscard]] virtual Array state(TensorId id) const = 0;
};

} // namespace graphspec
