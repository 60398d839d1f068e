#pragma once

#include "engine/passes/registry.hpp"

namespace example {

/// The op com.example.SquaredRelu, and the pattern that finds it.
void addSquaredRelu(graphspec::Registry& registry);
/// The pass sort_operands.
void addSortOperands(graphspec::Registry& registry);

} // namespace example
