#pragma once

#include "engine/ops/layer.hpp"

// What other kinds of convolution share with Conv.
namespace graphspec::ops {

/// Takes `kernel_shape` from the weights, input 1, if it is absent, and resolves the window.
void convFromOnnx(OnnxNode& node);

/// Checks the weights against the window and the groups, and gives the output's shape.
[[nodiscard]] Shape convolvedShape(const OpContext& op, const Shape& image, const Shape& weights);

/// Adds that input, if it is present, along the output's channels.
template <typename T> void addChannelBias(const KernelContext& call, size_t input) {
  if (!call.hasInput(input)) {
    return;
  }
  const AxisSplit split(call.outputShape(), 1);
  const T* bias = elementsOf<T>(call.input(input));
  T* y = elementsOf<T>(call.output());
  forEachBroadcast({split.outer, split.length, split.inner}, {split.length, 1}, {},
                   [&](int64_t i, int64_t channel, int64_t) { y[i] += bias[channel]; });
}

} // namespace graphspec::ops
