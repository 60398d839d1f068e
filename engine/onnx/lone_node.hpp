#pragma once

#include "engine/ir/graph.hpp"
#include "engine/onnx/contents.hpp"

namespace graphspec {

/// One node, imported by itself, for whoever builds a model and wants its values on the way.
class LoneNode {
public:
  /// `opsets` is any model with the right ones. `values` has the node's inputs, with no array for
  /// one left out, and then its captures. Refuses what import refuses.
  LoneNode(const Model& opsets, const OpRegistry& registry, const DecodedNode& node,
           std::span<const Array> values);

  /// The node's outputs, from generic kernels. The values have the types of the first ones.
  [[nodiscard]] std::vector<Array> run(std::span<const Array> values) const;

private:
  Graph graph_;
  std::vector<TensorId> inputs_;
  std::vector<TensorId> outputs_;
};

} // namespace graphspec
