#pragma once

#include "engine/ops/interpolation.hpp"

namespace graphspec::ops {

/// What Resize does to one axis.
struct ResizedAxis {
  size_t axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  /// The scale is `stretched / original`. Two numbers keep a ratio of sizes exact.
  double stretched = 1;
  double original = 1;
  /// The part of the input that is read, as fractions of its length.
  double start = 0;
  double end = 1;
};

/// Checks Resize's attributes, and gives the axes that they change in an input of that shape.
/// Those that shrink most come first, which keeps the tensors between them small.
[[nodiscard]] std::vector<ResizedAxis> resizedAxes(const OpContext& op, const Shape& shape);

/// The taps of each output along the axis. One that takes `extrapolation_value` has none.
[[nodiscard]] std::vector<Taps> resizeTaps(const OpContext& op, const ResizedAxis& axis);

} // namespace graphspec::ops
