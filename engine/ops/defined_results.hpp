#pragma once

#include "engine/ir/op_context.hpp"

// Functions for `OpDef::isDefined`. The kernels compute a result in these cases too, but other engines may
// not.
namespace graphspec::ops {

/// Runs the kernel again on doubles, and checks that each result is in the range of its integer type.
[[nodiscard]] bool hasNoIntegerOverflow(const KernelContext& call);
/// For a mean: the sum of the magnitudes in any one reduction is in the range of the integer type.
[[nodiscard]] bool hasNoOverflowInSum(const KernelContext& call);
/// For a normalization, which an engine may expand into ops of the same type: the squares of the centred
/// elements of input 0 cannot overflow float16.
[[nodiscard]] bool hasNoOverflowInSquares(const KernelContext& call);
/// For an op whose rounding to an integer type is not specified.
[[nodiscard]] bool hasFloatResult(const KernelContext& call);
/// A conversion from a floating-point type to an integer type is defined only within the range of that type.
[[nodiscard]] bool isCastInRange(const KernelContext& call);
/// Input 1 is a number of bits that is less than the width of the type.
[[nodiscard]] bool isShiftInRange(const KernelContext& call);
/// No element of input 1 is zero.
[[nodiscard]] bool hasNonzeroScale(const KernelContext& call);

} // namespace graphspec::ops
