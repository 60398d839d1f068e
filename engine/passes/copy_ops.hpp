#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::passes {

/// Returns whether output 0 of `op` holds the floating-point elements of its input in their order. The shape
/// and the floating-point type may differ.
[[nodiscard]] bool isCopyOp(const Graph& graph, const Op& op);

/// Returns the tensor that `id` is a copy of, through any number of copy ops, or `id` if it is not a copy.
[[nodiscard]] TensorId findCopySource(const Graph& graph, TensorId id);

} // namespace graphspec::passes
