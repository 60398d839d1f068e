#pragma once

#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

/// Whether oneDNN may use instructions that accumulate int8 products in int32.
[[nodiscard]] bool hasVnni();

/// Multiplies a stack of uint8 matrices by one of int8, into int32. The left factor and the result
/// are row-major, and the right factor is the transpose of a row-major stack.
void emitByteProduct(StepBuilder& steps, View lhs, View rhs, View result);

} // namespace graphspec::runtime
