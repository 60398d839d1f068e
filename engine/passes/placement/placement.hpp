#pragma once

#include "engine/ir/builder.hpp"
#include "engine/passes/passes.hpp"

// What the passes that place ops, and move tensors between them, share.
namespace graphspec::passes {

/// Brings a placed graph up to date after a pass. New ops inherit a placement, the list is sorted
/// by rank, and inputs and weights follow their first reader.
void settlePlacement(Graph& graph);

/// Puts all of each subgraph on the IPU of its op, whatever was asked for the ops inside.
void placeBodies(Graph& graph);

/// Where the gradient of an op at `forward` goes.
[[nodiscard]] Placement mirrored(const PassContext& context, Placement forward);

/// By op id: whether the op depends on weights and constants alone, in a graph that has inputs.
/// Nothing ties such an op to its place in the list, so it goes with its earliest reader.
[[nodiscard]] std::vector<bool> findFloatingOps(const Graph& graph);

/// The ops that read any of the op's outputs, once for each use.
[[nodiscard]] std::vector<OpId> readersOf(const Graph& graph, const Op& op);

/// The ops that read a tensor, each once, in the order of `positions`.
[[nodiscard]] std::vector<const Op*> readersInOrder(const Graph& graph, TensorId id,
                                                    std::span<const size_t> positions);

/// Makes `reader` read `to` wherever it reads `from`.
void redirect(Graph& graph, const Op& reader, TensorId from, TensorId to);

/// Refuses a dynamic tensor, which has no planned memory to be moved to or from.
void requireMovable(const Graph& graph, TensorId id, const Op& reader);

/// The section of a new op that runs when `op` does. Only a clone counts as recomputed.
[[nodiscard]] inline Section sectionBeside(const Op& op) {
  return op.section == Section::Recomputed ? Section::Backward : op.section;
}

/// For an op that moves `tensor` on behalf of `readers`, ahead of the first of them. It is named
/// after the tensor, and runs for every batch unless only updates need it.
[[nodiscard]] Builder moverOf(Graph& graph, TensorId tensor, const Placement& placement,
                              std::span<const Op* const> readers);

} // namespace graphspec::passes
