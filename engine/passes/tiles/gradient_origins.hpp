#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::passes {

/// Whether the op is the zero Pad that is the gradient of a Slice.
[[nodiscard]] bool isSliceGradient(const Graph& graph, const Op& op);

/// By tensor id: the forward tensor, of as many elements, of which it is the gradient or a part of
/// the gradient. `None` if there is none, or if that tensor was pruned.
[[nodiscard]] std::vector<TensorId> findForwardTensors(const Graph& graph);

} // namespace graphspec::passes
