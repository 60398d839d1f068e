#pragma once

#include "engine/runtime/plan/steps.hpp"

// Attention, however it is spelt: a MatMul that gives scores, a Softmax along their rows with any
// elementwise ops before and after it, and a MatMul of the weights that this gives. A few rows at a
// time go through all of these, so a matrix of scores is stored only if something else reads it.
namespace graphspec::runtime {

/// Moves unrelated instructions from the middle of each attention to its front.
void gatherAttention(std::span<Instruction> instructions);

/// Emits the MatMul just taken with the rest of its attention. False if it starts none.
bool emitAttention(StepBuilder& steps, const Instruction& instruction);

} // namespace graphspec::runtime
