#pragma once

#include "engine/ir/op_context.hpp"

namespace graphspec::ops {

/// Returns whether `call` is of an `Nll` that clamps the probability of some label to its lower bound.
[[nodiscard]] bool clampsProbability(const KernelContext& call);

} // namespace graphspec::ops
