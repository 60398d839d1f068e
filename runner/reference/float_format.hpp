#pragma once

#include "engine/tensor/array.hpp"

#include <cmath>

namespace graphspec::runner {

/// The precision that the reference check assumes of an element type. All zero for an exact type.
struct FloatFormat {
  /// The distance from 1 to the next larger value.
  double epsilon = 0;
  /// The largest error of a result that underflows. Engines flush subnormal numbers, except in float16.
  double underflowError = 0;
  double maxValue = 0;
};

[[nodiscard]] constexpr FloatFormat getFloatFormat(DType dtype) {
  switch (dtype) {
  case DType::Float16: return {0x1p-10, 0x1p-24, 65504};
  case DType::BFloat16: return {0x1p-7, 0x1p-126, 0x1p127};
  case DType::Float: return {0x1p-23, 0x1p-126, 0x1p127};
  // Coarser than the type's 2^-52, because engines' functions on doubles are less accurate in ulps.
  case DType::Double: return {0x1p-44, 0x1p-1022, 0x1p1023};
  default: return {};
  }
}

[[nodiscard]] inline bool isFloatTensor(const Array& array) {
  return array && array.type().isTensor() && isFloat(array.dtype());
}

/// Calls `visitor` with a span of the elements of a tensor for which `isFloatTensor` holds.
template <typename Visitor> decltype(auto) visitFloats(const Array& array, const Visitor& visitor) {
  switch (array.dtype()) {
  case DType::Float16: return visitor(array.span<Float16>());
  case DType::BFloat16: return visitor(array.span<BFloat16>());
  case DType::Float: return visitor(array.span<float>());
  default: return visitor(array.span<double>());
  }
}

/// Counts the elements for which `predicate` holds, or returns 0 if `array` is not a floating-point tensor.
[[nodiscard]] int64_t countFloats(const Array& array, const auto& predicate) {
  if (!isFloatTensor(array)) {
    return 0;
  }
  return visitFloats(array, [&](auto elements) {
    int64_t count = 0;
    for (const auto element : elements) {
      count += predicate(static_cast<double>(element)) ? 1 : 0;
    }
    return count;
  });
}

[[nodiscard]] inline int64_t countNonFinite(const Array& array) {
  return countFloats(array, [](double value) { return !std::isfinite(value); });
}

/// Returns the largest magnitude of a finite floating-point element, in any entry of a sequence too.
[[nodiscard]] double findMaxMagnitude(const Array& array);

} // namespace graphspec::runner
