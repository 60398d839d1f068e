#pragma once

#include "engine/passes/gate.hpp"

namespace graphspec::passes {

/// What a pass works on, and what it leaves for later ones.
struct PassContext {
  Graph& graph;
  const PassSettings& settings;
  /// Of the pass that is running.
  Gate gate{settings, graph, {}};
  /// From autodiff: each trained weight and its gradient.
  std::vector<std::pair<TensorId, TensorId>> weightGradients;
  /// From place: whether ops have placements, the IPU of each stage, and the stage or phase that
  /// the forward and backward passes share.
  bool isPlaced = false;
  std::vector<int64_t> stageIpus;
  int64_t turningPoint = 0;

  [[nodiscard]] const Options& options() const { return settings.options; }
  [[nodiscard]] bool isTraining() const { return settings.training != nullptr; }
  /// The tensor's value if it is the same for every batch and passes may rely on it, or null.
  [[nodiscard]] const Array* constantValue(TensorId id) const;
  /// For a remark on a tensor that has no `constantValue`.
  [[nodiscard]] std::string whyNotConstant(TensorId id) const;
};

/// For a remark on a tensor that `isObserved`.
[[nodiscard]] std::string whyObserved(const Tensor& tensor);

} // namespace graphspec::passes
