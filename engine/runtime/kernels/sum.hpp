#pragma once

#include "engine/runtime/plan/steps.hpp"

namespace graphspec::runtime {

/// Sums a packed [outer, length, inner] over its middle axis, and divides by `divisor`.
struct Summation {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  double divisor = 1;
};

void emitColumnSums(StepBuilder& steps, const Summation& sum, const View& input, const View& output);

} // namespace graphspec::runtime
