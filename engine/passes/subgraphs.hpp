#pragma once

#include "engine/passes/context.hpp"
#include "engine/passes/registry.hpp"

namespace graphspec::passes {

/// Calls `transform` on a copy of each subgraph at any depth, innermost first, and puts those that
/// it changes in place of the originals. Ops that shared a subgraph still do.
void transformSubgraphs(PassContext& context, const Pass& pass,
                        const std::function<void(PassContext&)>& transform);

/// Replaces an If whose condition is constant with the branch that it takes. False for any other op.
bool inlineTakenBranch(PassContext& context, const Op& op);

/// Moves the constants that an op's subgraphs capture into them.
void sinkCapturedConstants(PassContext& context, const Op& op);

} // namespace graphspec::passes
