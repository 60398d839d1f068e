#pragma once

#include "engine/passes/context.hpp"

// Each pass is one function. builtin_passes.cpp lists them in order.
namespace graphspec::passes {

/// Anchors the tensors that exist already, and pins those that autodiff needs.
void markRoots(PassContext& context);
void foldConstants(PassContext& context);
void applyPatterns(PassContext& context);
void placeOps(PassContext& context);
void differentiate(PassContext& context);
void addOptimizer(PassContext& context);
void recompute(PassContext& context);
void decomposeGradientSums(PassContext& context);
void mergeDuplicates(PassContext& context);
void insertIpuCopies(PassContext& context);
void mergeIpuCopies(PassContext& context);
void offloadTensors(PassContext& context);
void buildPipeline(PassContext& context);
void outlineRepeats(PassContext& context);
void placeInPlace(PassContext& context);
void scheduleOps(PassContext& context);
void mapTiles(PassContext& context);
void checkMemoryPlan(PassContext& context);

/// Removes the ops that no anchor or update depends on, and the constants that nothing reads.
void prune(Graph& graph);

} // namespace graphspec::passes
