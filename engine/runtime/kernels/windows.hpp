#pragma once

#include "engine/ops/window.hpp"
#include "engine/runtime/simd/extent.hpp"

namespace graphspec::runtime {

/// The windows over channels-last images. A single spatial axis is one row.
class Windows {
public:
  Windows(const ops::Window& window, int64_t channels) : channels_(channels) {
    const size_t last = window.rank() - 1;
    rows_ = last == 0 ? std::vector{Taps{.first = 0, .count = 1}} : tapsAlong(window, 0);
    columns_ = tapsAlong(window, last);
    rowFloats_ = window.input[last] * channels;
    imageFloats_ = elementCount(window.input) * channels;
    strides_ = {.row = window.dilations[0] * rowFloats_, .column = window.dilations[last] * channels};
  }

  [[nodiscard]] int64_t channels() const { return channels_; }
  [[nodiscard]] int64_t imageFloats() const { return imageFloats_; }
  [[nodiscard]] int64_t rowsEachImage() const { return std::ssize(rows_); }

  /// The part of one window that is not padding.
  struct Place {
    simd::Extent taps;
    simd::Strides strides;
    /// Offsets in the images.
    int64_t input;
    int64_t output;
    /// The taps above it and to its left.
    simd::Extent skipped;
  };

  /// Calls `visit(place)` for each window in some rows of the output, counted through the whole batch.
  template <typename Visit> void forEachIn(int64_t firstRow, int64_t endRow, const Visit& visit) const {
    int64_t output = firstRow * std::ssize(columns_) * channels_;
    for (int64_t index = firstRow; index < endRow; ++index) {
      const Taps& row = rows_[index % rowsEachImage()];
      const int64_t start = index / rowsEachImage() * imageFloats_ + row.first * rowFloats_;
      for (const Taps& column : columns_) {
        visit(Place{.taps = {row.count, column.count},
                    .strides = strides_,
                    .input = start + column.first * channels_,
                    .output = output,
                    .skipped = {row.skipped, column.skipped}});
        output += channels_;
      }
    }
  }

private:
  /// Those of one window that are not padding.
  struct Taps {
    int64_t first;
    int64_t count;
    int64_t skipped;
  };

  static std::vector<Taps> tapsAlong(const ops::Window& window, size_t axis) {
    std::vector<Taps> all;
    const int64_t gap = window.dilations[axis];
    for (int64_t output = 0; output < window.output[axis]; ++output) {
      const int64_t start = output * window.strides[axis] - window.padsBegin[axis];
      const int64_t skipped = simd::divideUp(std::max<int64_t>(-start, 0), gap);
      const int64_t end = std::min(window.kernel[axis], simd::divideUp(window.input[axis] - start, gap));
      all.push_back(end > skipped ? Taps{start + skipped * gap, end - skipped, skipped} : Taps{});
    }
    return all;
  }

  int64_t channels_;
  std::vector<Taps> rows_;
  std::vector<Taps> columns_;
  int64_t rowFloats_;
  int64_t imageFloats_;
  simd::Strides strides_{};
};

} // namespace graphspec::runtime
