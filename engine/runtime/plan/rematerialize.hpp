#pragma once

#include "engine/runtime/plan/instructions.hpp"

namespace graphspec::runtime {

/// Computes a large, cheap result again for the backward pass, if that keeps its inputs anyway.
/// The output of a Gelu, or of a mask on attention weights, then takes no room in between. Unlike
/// the `recompute` pass, this repeats no product and keeps no buffer for longer.
void rematerialize(Listing& listing);

} // namespace graphspec::runtime
