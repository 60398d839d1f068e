#pragma once

#include "engine/ir/builder.hpp"

namespace graphspec {

/// How many ops one loop may be unrolled to for its gradient.
inline constexpr int64_t maxUnrolledOps = 50'000;

/// What to tell a user whose loss depends on an op that has no gradient.
[[nodiscard]] std::string adviceForNoGradient(const Op& op);

/// Reverse-mode differentiation of a graph's ops by `sources`. The gradients' ops go at its end.
class ReverseSweep {
public:
  ReverseSweep(Graph& graph, std::span<const TensorId> sources);

  /// Whether the tensor changes smoothly with a source, and so may need a gradient.
  [[nodiscard]] bool varies(TensorId id) const { return id != TensorId::None && varies_[indexOf(id)]; }
  /// Whether the tensor was there before the sweep.
  [[nodiscard]] bool isForward(TensorId id) const { return indexOf(id) < varies_.size(); }
  /// For ops that belong to a tensor's gradient rather than to one op's.
  [[nodiscard]] Builder builderFor(TensorId id) const;

  void addPartial(TensorId id, TensorId partial) { partials_[indexOf(id)].push_back(partial); }
  /// Carries the partials that were added back to the sources.
  void run();
  /// The sum of the tensor's partials, or `TensorId::None` if it got none.
  TensorId gradientOf(TensorId id);

private:
  void differentiate(const Op& op);

  Graph& graph_;
  std::vector<OpId> forward_;
  // By forward tensor.
  std::vector<bool> varies_;
  std::vector<std::vector<TensorId>> partials_;
  std::vector<TensorId> gradients_;
};

} // namespace graphspec
