#pragma once

#include "engine/ops/layer.hpp"

// The arithmetic of the normalisation layers: `y = (x - mean) / sqrt(variance + epsilon) * scale + bias`.
// They differ only in which elements share their statistics, and which their scale.
namespace graphspec::ops {

struct Grouping {
  /// The input, perhaps reshaped.
  Shape shape;
  /// These two broadcast to `shape`.
  Shape statistics;
  Shape scale;
  /// Otherwise the mean is taken to be zero.
  bool centered = true;
};

/// One entry for each element of `Grouping::statistics`.
struct Moments {
  std::vector<double> mean;
  std::vector<double> variance;

  /// `1 / sqrt(variance + epsilon)`
  [[nodiscard]] std::vector<double> inverseDeviation(double epsilon) const;
};

/// In these functions `x`, `y` and `dy` are of one compute type, and other arrays of any.
[[nodiscard]] Moments measure(const Grouping& grouping, const Array& x);

/// `y = (x - mean) * factor * scale`
void standardize(const Grouping& grouping, const Array& x, std::span<const double> mean,
                 std::span<const double> factor, const Array& scale, const Array& y);

/// Adds `bias`, seen as a tensor of `biasShape`, to `y`.
void shift(const Grouping& grouping, const Array& bias, const Shape& biasShape, const Array& y);

/// The kernel of an op (dy, x, scale) -> (dx, dscale, dbias) with an attribute `epsilon`. The last
/// two outputs are optional, and have the scale's shape.
void standardizeBackward(const Grouping& grouping, const KernelContext& call);

} // namespace graphspec::ops
