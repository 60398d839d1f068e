#pragma once

#include "engine/runtime/plan/steps.hpp"
#include "engine/runtime/simd/extent.hpp"

namespace graphspec::runtime {

/// `result = clamp(lhs * rhs + bias)`, on stacks of matrices of floats with any strides. The
/// factors' stacks are broadcast to the result's.
struct Product {
  View lhs;
  View rhs;
  View result;
  /// Optional: one element for each column.
  View bias;
  /// Adds to what `result` holds, whose columns must be adjacent.
  bool accumulates = false;
  std::optional<simd::Bounds> bounds;
};

void emitProduct(StepBuilder& steps, Product product);

} // namespace graphspec::runtime
