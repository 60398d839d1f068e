#pragma once

#include <cstdint>

namespace graphspec::runtime::simd {

/// The most floats in a vector of any target.
inline constexpr int64_t widestVector = 16;

struct Extent {
  int64_t rows;
  int64_t columns;
};

/// In elements.
struct Strides {
  int64_t row;
  int64_t column;
};

/// Neither is NaN. If they cross, `high` wins.
struct Bounds {
  float low;
  float high;
};

[[nodiscard]] constexpr int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
[[nodiscard]] constexpr int64_t wholeVectors(int64_t floats) {
  return divideUp(floats, widestVector) * widestVector;
}
/// The size of about equal parts that make up `length`: up to `most`, and rounded up to whole units.
[[nodiscard]] constexpr int64_t evenPart(int64_t length, int64_t most, int64_t unit) {
  return divideUp(divideUp(length, divideUp(length, most)), unit) * unit;
}

} // namespace graphspec::runtime::simd
