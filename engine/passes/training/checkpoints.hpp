#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::passes {

/// Cuts the forward pass into segments so that the estimated peak of memory is lowest. Tensors
/// that cross a cut are kept as checkpoints. Returns the others, which the backward pass computes
/// again a segment at a time; those of the last segment are still fresh, and are left out.
[[nodiscard]] std::vector<TensorId> tensorsWorthRecomputing(const Graph& graph);

} // namespace graphspec::passes
