#pragma once

#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

/// Runs the op's own kernel, on dense copies of the operands that are strided.
void emitGeneric(StepBuilder& steps, const Instruction& instruction);

} // namespace graphspec::runtime
