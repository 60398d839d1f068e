#include "engine/runtime/simd/rows.hpp"

#include "engine/runtime/simd/targets.hpp"

#include <algorithm>
#include <cmath>

#define HWY_TARGET_INCLUDE "engine/runtime/simd/rows.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "engine/runtime/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {
namespace {

HWY_FLATTEN double sum(const float* x, int64_t length) {
  Wide total = Wide::zero();
  forEachChunk(length, [&](auto chunk) { total.add(Wide::of(chunk.load(x))); });
  return total.total();
}

HWY_FLATTEN double sumOfProducts(const float* a, const float* b, int64_t length) {
  Wide total = Wide::zero();
  forEachChunk(length,
               [&](auto chunk) { total.addProduct(Wide::of(chunk.load(a)), Wide::of(chunk.load(b))); });
  return total.total();
}

double sumOfSquares(const float* x, int64_t length) { return sumOfProducts(x, x, length); }

int64_t withoutLastZeros(const float* x, int64_t length) {
  while (length >= lanes && hn::AllTrue(floats, hn::Eq(hn::LoadU(floats, x + length - lanes), splat(0)))) {
    length -= lanes;
  }
  while (length > 0 && x[length - 1] == 0) {
    --length;
  }
  return length;
}

/// It may miss a NaN, which reaches the sum of the exponentials anyway.
V largestOf(const float* x, int64_t length) {
  V largest = splat(-infinity);
  forEachChunk(length, [&](auto chunk) { largest = hn::Max(largest, chunk.load(x, -infinity)); });
  return hn::MaxOfLanes(floats, largest);
}

/// Returns the sum of `visit(chunk, exp(x - largest))` over all chunks of `x`.
template <typename Visit>
double sumExponentials(const float* x, int64_t length, V largest, const Visit& visit) {
  // Short runs in single precision are exact enough.
  constexpr int64_t run = 1024;
  double total = 0;
  for (int64_t start = 0; start < length; start += run) {
    V partial = splat(0);
    forEachChunk(std::min(run, length - start), [&](auto chunk) {
      chunk.index += start;
      const V power = expOfNegative(chunk.load(x, -infinity) - largest);
      partial += visit(chunk, power);
    });
    total += hn::ReduceSum(floats, partial);
  }
  return total;
}

HWY_FLATTEN SoftmaxOffset softmaxOffset(const float* x, int64_t length) {
  const V largest = largestOf(x, length);
  // Terms that are exactly 1 are counted separately, so that log1p keeps a tiny remainder.
  size_t maximumCount = 0;
  const double remainder = sumExponentials(x, length, largest, [&](auto /*chunk*/, V power) {
    const auto isMaximum = hn::Eq(power, splat(1));
    maximumCount += hn::CountTrue(floats, isMaximum);
    return hn::IfThenZeroElse(isMaximum, power);
  });
  return {.largest = hn::GetLane(largest),
          .logSum = static_cast<float>(std::log1p(static_cast<double>(maximumCount) - 1 + remainder))};
}

HWY_FLATTEN void softmax(const float* x, float* y, int64_t length, float total) {
  const double powers = sumExponentials(x, length, largestOf(x, length), [&](auto chunk, V power) {
    chunk.store(power, y);
    return power;
  });
  const V factor = splat(total / static_cast<float>(powers));
  forEachChunk(length, [&](auto chunk) { chunk.store(chunk.load(y) * factor, y); });
}

void logSoftmax(const float* x, float* y, int64_t length) {
  const SoftmaxOffset offset = softmaxOffset(x, length);
  forEachChunk(length, [&](auto chunk) {
    chunk.store(chunk.load(x) - splat(offset.largest) - splat(offset.logSum), y);
  });
}

HWY_FLATTEN void softmaxGrad(const float* dy, const float* y, float* dx, int64_t length) {
  const double sum = sumOfProducts(dy, y, length);
  if (std::isnan(sum) && withoutLastZeros(dy, length) == 0) {
    // The loss does not depend on this row, so the NaN in `y` must not reach `dx`.
    std::fill_n(dx, length, 0.F);
    return;
  }
  const V mean = splat(static_cast<float>(sum));
  forEachChunk(length, [&](auto chunk) { chunk.store(chunk.load(y) * (chunk.load(dy) - mean), dx); });
}

RowStatistics measure(const Normalization& norm, const float* x) {
  // Deviations from any one element are small enough to give the variance in one pass.
  const float origin = norm.centered && std::isfinite(x[0]) ? x[0] : 0;
  const Wide wideOrigin = Wide::of(splat(origin));
  Wide deviations = Wide::zero();
  Wide squares = Wide::zero();
  forEachChunk(norm.length, [&](auto chunk) {
    const Wide deviation = Wide::of(chunk.load(x, origin)) - wideOrigin;
    deviations.add(deviation);
    squares.addProduct(deviation, deviation);
  });
  const double share = 1 / static_cast<double>(norm.length);
  const double shift = norm.centered ? deviations.total() * share : 0;
  const double variance = std::max(squares.total() * share - shift * shift, 0.0);
  return {.mean = origin + shift, .inverseDeviation = 1 / std::sqrt(variance + norm.epsilon)};
}

/// (x - mean) * inverseDeviation, without the error of rounding the mean to a float.
struct Standardizer {
  V mean;
  V factor;
  V correction;

  explicit Standardizer(RowStatistics row)
      : mean(splat(static_cast<float>(row.mean))), factor(splat(static_cast<float>(row.inverseDeviation))),
        correction(
            splat(static_cast<float>((static_cast<float>(row.mean) - row.mean) * row.inverseDeviation))) {}

  V operator()(V x) const { return hn::MulAdd(x - mean, factor, correction); }
};

HWY_FLATTEN RowStatistics normalize(const Normalization& norm, const float* x, const float* scale,
                                    const float* bias, float* y) {
  const RowStatistics row = measure(norm, x);
  const Standardizer standardize(row);
  forEachChunk(norm.length, [&](auto chunk) {
    const V offset = bias == nullptr ? splat(0) : chunk.load(bias);
    chunk.store(hn::MulAdd(standardize(chunk.load(x)), chunk.load(scale), offset), y);
  });
  return row;
}

HWY_FLATTEN void normalizeGrad(const Normalization& norm, const float* dy, const float* x, const float* scale,
                               float* dx, float* dscale, float* dbias) {
  const RowStatistics row = measure(norm, x);
  const Standardizer standardize(row);
  Wide plain = Wide::zero();
  Wide weighted = Wide::zero();
  forEachChunk(norm.length, [&](auto chunk) {
    const Wide scaled = Wide::of(chunk.load(dy) * chunk.load(scale));
    plain.add(scaled);
    weighted.addProduct(scaled, Wide::of(standardize(chunk.load(x, static_cast<float>(row.mean)))));
  });
  const auto count = static_cast<double>(norm.length);
  const V viaMean = splat(norm.centered ? static_cast<float>(plain.total() / count) : 0);
  const V viaVariance = splat(static_cast<float>(weighted.total() / count));
  forEachChunk(norm.length, [&](auto chunk) {
    const V gradient = chunk.load(dy);
    const V standard = standardize(chunk.load(x));
    chunk.store(hn::MulAdd(gradient, standard, chunk.load(dscale)), dscale);
    chunk.store(gradient + chunk.load(dbias), dbias);
    const V centered = hn::MulSub(gradient, chunk.load(scale), viaMean);
    chunk.store(hn::NegMulAdd(standard, viaVariance, centered) * standardize.factor, dx);
  });
}

/// Calls `visit(chunk, firstRow, endRow)` on bands of rows low enough to stream from memory.
template <typename Visit> void forEachBand(Extent extent, const Visit& visit) {
  constexpr int64_t band = 8;
  for (int64_t first = 0; first < extent.rows; first += band) {
    forEachChunk(extent.columns,
                 [&](auto chunk) { visit(chunk, first, std::min(first + band, extent.rows)); });
  }
}

template <bool Largest> HWY_FLATTEN void extremes(Extent extent, const float* x, float* y) {
  constexpr float neutral = Largest ? -infinity : infinity;
  constexpr auto better = Largest ? maximum : minimum;
  if (extent.columns == 1) {
    V best = splat(neutral);
    forEachChunk(extent.rows, [&](auto chunk) { best = better(best, chunk.load(x, neutral)); });
    *y = !hn::AllFalse(floats, hn::IsNaN(best)) ? std::numeric_limits<float>::quiet_NaN()
         : Largest                              ? hn::ReduceMax(floats, best)
                                                : hn::ReduceMin(floats, best);
    return;
  }
  forEachBand(extent, [&](auto chunk, int64_t row, int64_t end) {
    V best = row == 0 ? splat(neutral) : chunk.load(y);
    for (; row < end; ++row) {
      best = better(best, chunk.load(x + row * extent.columns));
    }
    chunk.store(best, y);
  });
}

HWY_FLATTEN void sumColumns(Extent extent, int64_t rowStride, const float* x, double* sums) {
  forEachBand(extent, [&](auto chunk, int64_t row, int64_t end) {
    Wide total = Wide::zero();
    for (; row < end; ++row) {
      total.add(Wide::of(chunk.load(x + row * rowStride)));
    }
    total.addTo(sums + chunk.index);
  });
}

HWY_FLATTEN void measureColumns(Extent extent, int64_t rowStride, const float* x, const float* dy,
                                const ColumnSums& sums) {
  forEachBand(extent, [&](auto chunk, int64_t row, int64_t end) {
    const Wide origin = Wide::of(chunk.load(sums.origin));
    Wide deviations = Wide::zero();
    Wide squares = Wide::zero();
    Wide gradients = Wide::zero();
    Wide products = Wide::zero();
    for (; row < end; ++row) {
      const Wide deviation = Wide::of(chunk.load(x + row * rowStride)) - origin;
      deviations.add(deviation);
      squares.addProduct(deviation, deviation);
      if (dy != nullptr) {
        const Wide gradient = Wide::of(chunk.load(dy + row * rowStride));
        gradients.add(gradient);
        products.addProduct(gradient, deviation);
      }
    }
    deviations.addTo(sums.deviations + chunk.index);
    squares.addTo(sums.squaredDeviations + chunk.index);
    if (dy != nullptr) {
      gradients.addTo(sums.gradients + chunk.index);
      products.addTo(sums.gradientsTimesDeviations + chunk.index);
    }
  });
}

HWY_FLATTEN void windowSum(Extent taps, Strides strides, const float* x, const WindowWeights& by, float* y,
                           int64_t channels) {
  const Clamp clamp(by.bounds);
  forEachChunk(channels, [&](auto chunk) {
    V total = by.bias == nullptr ? splat(0) : chunk.load(by.bias);
    for (int64_t row = 0; row < taps.rows; ++row) {
      for (int64_t column = 0; column < taps.columns; ++column) {
        total = hn::MulAdd(chunk.load(x + row * strides.row + column * strides.column),
                           chunk.load(by.weights + row * by.strides.row + column * by.strides.column), total);
      }
    }
    chunk.store(clamp(total), y);
  });
}

/// Calls `visit(offset, number)` for each pixel of a window, in order.
template <typename Visit> void forEachTap(Extent taps, Strides strides, const Visit& visit) {
  for (int64_t row = 0; row < taps.rows; ++row) {
    for (int64_t column = 0; column < taps.columns; ++column) {
      visit(row * strides.row + column * strides.column,
            splat(static_cast<float>(row * taps.columns + column)));
    }
  }
}

HWY_FLATTEN void windowMaximum(Extent taps, Strides strides, const float* x, float* y, int64_t channels) {
  forEachChunk(channels, [&](auto chunk) {
    V largest = splat(-infinity);
    forEachTap(taps, strides,
               [&](int64_t offset, V /*number*/) { largest = maximum(largest, chunk.load(x + offset)); });
    chunk.store(largest, y);
  });
}

HWY_FLATTEN void windowMaximumGrad(Extent taps, Strides strides, const float* x, const float* dy, float* dx,
                                   int64_t channels) {
  forEachChunk(channels, [&](auto chunk) {
    V largest = splat(-infinity);
    V winner = splat(0);
    forEachTap(taps, strides, [&](int64_t offset, V number) {
      const V value = chunk.load(x + offset);
      const auto wins = hn::Or(hn::Gt(value, largest), hn::IsNaN(value));
      largest = hn::IfThenElse(wins, value, largest);
      winner = hn::IfThenElse(wins, number, winner);
    });
    const V gradient = chunk.load(dy);
    forEachTap(taps, strides, [&](int64_t offset, V number) {
      chunk.store(chunk.load(dx + offset) + hn::IfThenElseZero(hn::Eq(winner, number), gradient),
                  dx + offset);
    });
  });
}

RowKernels kernels() {
  return {.sum = sum,
          .sumOfSquares = sumOfSquares,
          .withoutLastZeros = withoutLastZeros,
          .maxima = extremes<true>,
          .minima = extremes<false>,
          .softmaxOffset = softmaxOffset,
          .softmax = softmax,
          .logSoftmax = logSoftmax,
          .softmaxGrad = softmaxGrad,
          .normalize = normalize,
          .normalizeGrad = normalizeGrad,
          .sumColumns = sumColumns,
          .measureColumns = measureColumns,
          .windowSum = windowSum,
          .windowMaximum = windowMaximum,
          .windowMaximumGrad = windowMaximumGrad};
}

} // namespace
} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphspec::runtime::simd {

HWY_EXPORT(kernels);

const RowKernels& rowKernels() {
  static const RowKernels chosen = (limitTargets(), HWY_DYNAMIC_DISPATCH(kernels)());
  return chosen;
}

} // namespace graphspec::runtime::simd
#endif
