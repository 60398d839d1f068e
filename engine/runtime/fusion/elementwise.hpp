#pragma once

#include "engine/runtime/fusion/formula.hpp"

namespace graphspec::runtime {

/// Emits an elementwise instruction or a copy, fused with those that follow it. False if no
/// formula can express it.
bool emitElementwise(StepBuilder& steps, const Instruction& instruction);

/// Takes as many of the following instructions as can join the formula, and drops the stores that
/// nothing after them reads. False if it took none.
bool takeElementwise(StepBuilder& steps, Formula& formula);

/// Emits a formula that finishes the instruction just taken, and lets the following ones join it.
void emitFused(StepBuilder& steps, Formula formula);

} // namespace graphspec::runtime
