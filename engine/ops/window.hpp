#pragma once

#include "engine/ops/define.hpp"

namespace graphspec::ops {

/// Keeps products of two attributes, and sums of a few such, within 64 bits.
inline constexpr int64_t maxWindowAttribute = int64_t{1} << 30;

/// The geometry of a convolution or pooling, over the spatial axes alone. Along each axis, tap `k`
/// of output `o` reads input `o * stride + k * dilation - padBegin`, or padding if there is none.
struct Window {
  Shape input;
  Shape kernel;
  Ints strides;
  /// 1 for adjacent taps, as in ONNX.
  Ints dilations;
  Ints padsBegin;
  Ints padsEnd;
  Shape output;

  [[nodiscard]] size_t rank() const { return input.size(); }
  /// From the first tap to the last.
  [[nodiscard]] int64_t extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  /// How far the last window reaches past the input. With `ceil_mode` this can exceed `padsEnd`;
  /// it is negative if the last inputs are never read.
  [[nodiscard]] int64_t overhang(size_t axis) const {
    return (output[axis] - 1) * strides[axis] + extent(axis) - padsBegin[axis] - input[axis];
  }
};

/// The window of a convolution, a pooling (global ones too) or a gradient op of either. A gradient
/// op has its forward op's, and ConvTranspose that of the Conv that maps its output to its input.
[[nodiscard]] Window windowOf(const OpContext& op);

/// The window that `attributes` slide over an image of shape [batch, channels, spatial...].
[[nodiscard]] Window slideWindow(const Attributes& attributes, const Shape& image);

/// The window that would slide over the transposed convolution of `image`, and give `image`.
[[nodiscard]] Window transposedWindow(const Attributes& attributes, const Shape& image);

/// The axes after the batch and the channels. Refuses a shape that has none.
[[nodiscard]] Shape spatialAxes(const Shape& image);

/// The shape of an image with these spatial axes.
[[nodiscard]] Shape imageShape(int64_t batch, int64_t channels, const Shape& spatial);

/// Neighbouring outputs along the last axis for which one tap reads inputs, not padding.
/// Positions are row-major within the kernel, or within one channel of one image.
struct TapRun {
  int64_t tap = 0;
  /// The following inputs lie the last axis's stride apart.
  int64_t input = 0;
  int64_t output = 0;
  int64_t length = 0;
};

/// Every read that the window makes. Each output meets its taps in order.
[[nodiscard]] std::vector<TapRun> tapRuns(const Window& window);

/// For each output of one channel, how many of its taps read inputs, or else inputs or pads.
/// What `ceil_mode` adds past the pads never counts.
[[nodiscard]] Reals tapCounts(const Window& window, bool withPads);

/// `kernel_shape`, `strides`, `dilations` and `pads`, followed by `others`.
[[nodiscard]] std::vector<AttributeDef> windowAttributes(std::initializer_list<AttributeDef> others);

/// For a convolution's `fromOnnx`: takes `kernel_shape` from the weights, if it is not given.
void resolveKernelShape(OnnxNode& node, size_t weightsInput);
/// For `fromOnnx`: spells out all four attributes, and replaces `auto_pad` by its pads.
void resolveWindow(OnnxNode& node);
/// The same for ConvTranspose, whose `output_shape` also becomes `pads` and `output_padding`.
void resolveTransposedWindow(OnnxNode& node);

} // namespace graphspec::ops
