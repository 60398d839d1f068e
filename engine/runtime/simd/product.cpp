#include "engine/runtime/simd/product.hpp"

#include "engine/runtime/simd/targets.hpp"

#include <array>
#include <utility>

#define HWY_TARGET_INCLUDE "engine/runtime/simd/product.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "engine/runtime/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {
namespace {

/// The sums of a strip take three quarters of the vector registers.
constexpr int64_t panelVectors = lanes == 16 ? 4 : 2;

template <int64_t Rows, int64_t Vectors> using Sums = std::array<std::array<V, Vectors>, Rows>;

template <int64_t Rows, int64_t Vectors>
HWY_INLINE Sums<Rows, Vectors> sumProducts(const PanelProduct& panel, int64_t firstRow, const float* ahead,
                                           int64_t aheadStride) {
  Sums<Rows, Vectors> sums;
  std::array<const float*, Rows> lhs;
  HWY_UNROLL(6)
  for (int64_t row = 0; row < Rows; ++row) {
    lhs[row] = panel.lhs + (firstRow + row) * panel.lhsStrides.row;
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < Vectors; ++vector) {
      sums[row][vector] = splat(0);
      __builtin_prefetch(panel.result + (firstRow + row) * panel.resultStride + vector * lanes);
    }
  }
  const float* rhs = panel.rhs;
  for (int64_t left = panel.depth, at = 0; left > 0; --left) {
    std::array<V, Vectors> factors;
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < Vectors; ++vector) {
      factors[vector] = hn::LoadU(floats, rhs + vector * lanes);
    }
    HWY_UNROLL(6)
    for (int64_t row = 0; row < Rows; ++row) {
      const V factor = splat(lhs[row][at]);
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = hn::MulAdd(factor, factors[vector], sums[row][vector]);
      }
    }
    __builtin_prefetch(ahead, /*write=*/0, /*locality=*/2);
    ahead += aheadStride;
    at += panel.lhsStrides.column;
    rhs += panel.rhsStride;
  }
  return sums;
}

/// Only the last vector of a row can be `Partial`.
template <int64_t Rows, int64_t Vectors, bool Partial>
HWY_FLATTEN void multiplyStrip(const PanelProduct& panel, int64_t firstRow, const float* ahead,
                               int64_t aheadStride) {
  const Sums<Rows, Vectors> sums = sumProducts<Rows, Vectors>(panel, firstRow, ahead, aheadStride);
  // Vector stores may alias anything, so the panel is read first.
  const PanelProduct own = panel;
  const Clamp clamp(own.bounds);
  HWY_UNROLL(6)
  for (int64_t row = 0; row < Rows; ++row) {
    const auto finish = [&](auto chunk, V sum) {
      float* result = own.result + (firstRow + row) * own.resultStride;
      sum = own.accumulates ? sum + chunk.load(result) : sum;
      chunk.store(clamp(own.bias == nullptr ? sum : sum + chunk.load(own.bias)), result);
    };
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < Vectors - 1; ++vector) {
      finish(Chunk<false>{vector * lanes, lanes}, sums[row][vector]);
    }
    constexpr int64_t last = (Vectors - 1) * lanes;
    finish(Chunk<Partial>{last, static_cast<size_t>(own.extent.columns - last)}, sums[row][Vectors - 1]);
  }
}

/// By rows, then by vectors.
template <bool Partial>
constexpr auto stripKernels = []<size_t... Index>(std::index_sequence<Index...>) {
  return std::array{multiplyStrip<Index / panelVectors + 1, Index % panelVectors + 1, Partial>...};
}(std::make_index_sequence<stripRows * panelVectors>());

void multiply(const PanelProduct& panel) {
  const auto& kernels = panel.extent.columns % lanes == 0 ? stripKernels<false> : stripKernels<true>;
  const int64_t vectors = divideUp(panel.extent.columns, lanes);
  // Strips with nothing else to fetch look ahead in the left factor, evenly if its rows have no gaps.
  const Lookahead lhs{
      .data = panel.lhs + 2 * stripRows * panel.lhsStrides.row,
      .strides = {stripRows * panel.lhsStrides.row, panel.lhsStrides.row == panel.depth ? stripRows : 0}};
  for (int64_t row = 0, strip = 0; row < panel.extent.rows; ++strip) {
    // The last two strips share their rows evenly, since a very low one would wait on its loads.
    const int64_t left = panel.extent.rows - row;
    const int64_t rows = left <= stripRows ? left : std::min(divideUp(left, 2), stripRows);
    const Lookahead& ahead = strip < panel.ahead.strips ? panel.ahead : lhs;
    kernels[(rows - 1) * panelVectors + vectors - 1](panel, row, ahead.data + strip * ahead.strides.row,
                                                     ahead.strides.column);
    row += rows;
  }
}

ProductKernel panelKernel() {
  return {.lanes = lanes,
          .panelColumns = panelVectors * lanes,
          .panelDepth = lanes == 16 ? 384 : 256,
          .multiply = multiply};
}

} // namespace
} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphspec::runtime::simd {

HWY_EXPORT(panelKernel);

const ProductKernel& productKernel() {
  static const ProductKernel chosen = (limitTargets(), HWY_DYNAMIC_DISPATCH(panelKernel)());
  return chosen;
}

} // namespace graphspec::runtime::simd
#endif
