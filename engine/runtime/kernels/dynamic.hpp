#pragma once

#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

/// Emits an op that has a subgraph or a dynamic tensor, or the delivery of such a tensor. False
/// for any other instruction.
bool emitDynamic(StepBuilder& steps, const Instruction& instruction);

} // namespace graphspec::runtime
