#pragma once

#include "engine/runtime/kernels/multiplier.hpp"
#include "engine/runtime/simd/tile_moves.hpp"
#include "engine/runtime/threads.hpp"

#include <array>

namespace graphspec::runtime {

/// The weights of a convolution: for each channel and filter, a run of adjacent taps.
struct Filters {
  static constexpr int64_t mostTaps = 288;

  /// Channels by filters.
  simd::Extent extent;
  simd::Strides strides;
  int64_t taps;

  /// Calls `visit(channel, firstFilter, byTap)` for each channel of each panel of filters, from
  /// several threads. `byTap` has a row of the panel for each tap.
  template <typename Visit> void forEachPanelRow(const float* weights, const Visit& visit) const {
    const Panels panels(extent);
    // Where channels lie side by side, taking several at once uses whole cache lines.
    const int64_t channelsEach = strides.row == taps ? mostTaps / taps : 1;
    parallelForEach(simd::divideUp(extent.columns, panels.width()), panels.floats(), [&](int64_t panel) {
      const int64_t first = panel * panels.width();
      const int64_t stride = panels.strideFrom(first);
      alignas(64) std::array<float, mostTaps * simd::widestPanel> byTap{};
      for (int64_t channel = 0; channel < extent.rows; channel += channelsEach) {
        const int64_t count = std::min(channelsEach, extent.rows - channel);
        simd::tileMoves().copy({count * taps, panels.columnsFrom(first)},
                               weights + channel * strides.row + first * strides.column, {1, strides.column},
                               byTap.data(), {stride, 1});
        for (int64_t index = 0; index < count; ++index) {
          visit(channel + index, first, &byTap[index * taps * stride]);
        }
      }
    });
  }
};

} // namespace graphspec::runtime
