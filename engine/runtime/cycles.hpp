#pragma once

#include "engine/ir/program.hpp"
#include "engine/runtime/plan/memory.hpp"

namespace graphspec::runtime {

/// Puts a pipeline's steps in the order of one cycle: every stage, then the copies between IPUs,
/// and last the updates, which run only once the pipeline has drained.
void orderForCycles(std::vector<Step>& steps);

/// Fills, runs and drains the pipeline. In cycle c, stage s works on batch c - s. With several
/// threads, the IPUs run side by side.
void runCycles(std::span<Step> steps, const Memory& memory, int64_t stages, const BatchRun& batches,
               int threads);

} // namespace graphspec::runtime
