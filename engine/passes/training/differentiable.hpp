#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::passes {

/// The floating-point weights, other than running statistics.
[[nodiscard]] std::vector<TensorId> trainableWeights(const Graph& graph);

/// How the loss depends on each tensor.
class LossDependence {
public:
  LossDependence(const Graph& graph, TensorId loss);

  /// Whether the tensor's value affects the loss at all.
  [[nodiscard]] bool exists(TensorId id) const { return links_[indexOf(id)] != Link::None; }
  /// Whether it does so along a path that the user has not cut with Detach.
  [[nodiscard]] bool isAttached(TensorId id) const { return links_[indexOf(id)] >= Link::Attached; }
  /// Whether it does so along such a path of floating-point tensors only.
  [[nodiscard]] bool isSmooth(TensorId id) const { return links_[indexOf(id)] == Link::Smooth; }

private:
  enum class Link : uint8_t { None, Detached, Attached, Smooth };
  std::vector<Link> links_;
};

} // namespace graphspec::passes
