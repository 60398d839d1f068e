#pragma once

#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

/// A `LayoutChoice` that suits the kernels. It is only a matter of speed: each takes any layout.
[[nodiscard]] Layout chooseLayout(const Graph& graph, const Instruction& instruction, const Shape& output);

/// Emits the steps of the instruction just taken, and of those that fuse with it.
void selectKernel(StepBuilder& steps, const Instruction& instruction);

} // namespace graphspec::runtime
