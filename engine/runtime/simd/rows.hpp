#pragma once

#include "engine/runtime/simd/extent.hpp"

#include <optional>

// Kernels that reduce along rows of adjacent floats, or down their columns.
namespace graphspec::runtime::simd {

/// The softmax of an element x is exp(x - largest - logSum).
struct SoftmaxOffset {
  float largest;
  float logSum;
};

struct Normalization {
  int64_t length;
  double epsilon;
  /// Whether the mean is subtracted, as in LayerNormalization and unlike RMSNormalization.
  bool centered;
};

struct RowStatistics {
  double mean;
  double inverseDeviation;
};

/// Sums down the columns of a matrix x, and of its gradient. Each has room for whole vectors.
/// A deviation is an element of x less its column's `origin`.
struct ColumnSums {
  const float* origin;
  double* deviations;
  double* squaredDeviations;
  double* gradients;
  double* gradientsTimesDeviations;
};

/// Writes the largest or the smallest element of each column of a packed matrix. NaN wins.
using Extremes = void (*)(Extent, const float* x, float* y);

/// A weight for each channel of each pixel of a window.
struct WindowWeights {
  const float* weights;
  Strides strides;
  /// May be null.
  const float* bias;
  std::optional<Bounds> bounds;
};

struct RowKernels {
  double (*sum)(const float* x, int64_t length);
  double (*sumOfSquares)(const float* x, int64_t length);

  /// The length of the row without the zeros at its end.
  int64_t (*withoutLastZeros)(const float* x, int64_t length);
  Extremes maxima;
  Extremes minima;

  SoftmaxOffset (*softmaxOffset)(const float* x, int64_t length);
  /// The results add up to `total`.
  void (*softmax)(const float* x, float* y, int64_t length, float total);
  void (*logSoftmax)(const float* x, float* y, int64_t length);
  void (*softmaxGrad)(const float* dy, const float* y, float* dx, int64_t length);

  /// `bias` may be null.
  RowStatistics (*normalize)(const Normalization&, const float* x, const float* scale, const float* bias,
                             float* y);
  /// Adds to `dscale` and `dbias`.
  void (*normalizeGrad)(const Normalization&, const float* dy, const float* x, const float* scale, float* dx,
                        float* dscale, float* dbias);

  /// These add to their sums, which have room for whole vectors.
  void (*sumColumns)(Extent, int64_t rowStride, const float* x, double* sums);
  /// Without `dy`, the sums of gradients are left alone.
  void (*measureColumns)(Extent, int64_t rowStride, const float* x, const float* dy, const ColumnSums& sums);

  /// For each channel, the weighted sum of a window of pixels.
  void (*windowSum)(Extent taps, Strides strides, const float* x, const WindowWeights&, float* y,
                    int64_t channels);
  /// For each channel, the largest of a window of pixels. NaN wins.
  void (*windowMaximum)(Extent taps, Strides strides, const float* x, float* y, int64_t channels);
  /// Adds `dy` to `dx`, which is laid out like `x`, at the first largest pixel or the last NaN.
  void (*windowMaximumGrad)(Extent taps, Strides strides, const float* x, const float* dy, float* dx,
                            int64_t channels);
};

[[nodiscard]] const RowKernels& rowKernels();

} // namespace graphspec::runtime::simd
