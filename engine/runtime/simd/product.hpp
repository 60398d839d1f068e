#pragma once

#include "engine/runtime/simd/extent.hpp"

#include <optional>

// The innermost loops of a matrix product: a few rows at a time, times a panel of a few vectors'
// width, with the sums in registers.
namespace graphspec::runtime::simd {

inline constexpr int64_t stripRows = 6;
/// The most columns in a panel of any target.
inline constexpr int64_t widestPanel = 4 * widestVector;

/// Memory to bring into cache while a panel is multiplied. Strip `s` of the rows, at step `k` of
/// the depth, asks for `data + s * strides.row + k * strides.column`.
struct Lookahead {
  const float* data = nullptr;
  Strides strides{};
  int64_t strips = 0;
};

/// `result = clamp(lhs * rhs + bias)`
struct PanelProduct {
  /// Of the result, which is at most a panel wide.
  Extent extent;
  int64_t depth;
  const float* lhs;
  Strides lhsStrides;
  /// Its rows are read in whole vectors.
  const float* rhs;
  int64_t rhsStride;
  float* result;
  int64_t resultStride;
  /// Adds to what the result holds.
  bool accumulates;
  /// Null, or an element for each column.
  const float* bias;
  std::optional<Bounds> bounds;
  Lookahead ahead;
};

struct ProductKernel {
  int64_t lanes;
  int64_t panelColumns;
  /// The most rows of a panel to take at once, so that they stay in cache.
  int64_t panelDepth;
  void (*multiply)(const PanelProduct&);
};

[[nodiscard]] const ProductKernel& productKernel();

} // namespace graphspec::runtime::simd
