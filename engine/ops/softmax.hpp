#pragma once

#include "engine/ops/layer.hpp"

#include <cmath>

namespace graphspec::ops {

/// Splits input 0 of a Softmax or its gradient op at the normalised axis. With the attribute `flatten`, all
/// axes from `axis` on count as one.
[[nodiscard]] AxisSplit getSoftmaxAxes(const OpContext& op);

/// The softmax of one lane. The largest element is subtracted first, so that nothing overflows.
template <typename T> class LaneSoftmax {
public:
  LaneSoftmax(const T* x, const Lane& lane) : x_(x), lane_(lane) {
    for (int64_t i = 0; i < lane.length; ++i) {
      largest_ = std::max(largest_, x[lane[i]]);
    }
  }

  [[nodiscard]] double logProbability(T element) const { return element - largest_ - logSum(); }

  /// These fill the same lane of `y`.
  void writeLogProbabilities(T* y) const {
    const double offset = logSum();
    for (int64_t i = 0; i < lane_.length; ++i) {
      y[lane_[i]] = x_[lane_[i]] - largest_ - offset;
    }
  }

  void writeProbabilities(T* y, double total = 1) const {
    double sum = 0;
    for (int64_t i = 0; i < lane_.length; ++i) {
      y[lane_[i]] = std::exp(x_[lane_[i]] - largest_);
      sum += y[lane_[i]];
    }
    for (int64_t i = 0; i < lane_.length; ++i) {
      y[lane_[i]] *= total / sum;
    }
  }

private:
  /// Sums the terms of the maxima, which are exactly 1, separately, so that log1p keeps a tiny remainder.
  [[nodiscard]] double logSum() const {
    double maximumCount = 0;
    double remainder = 0;
    for (int64_t i = 0; i < lane_.length; ++i) {
      const T difference = x_[lane_[i]] - largest_;
      (difference == 0 ? maximumCount : remainder) += std::exp(difference);
    }
    return std::log1p(maximumCount - 1 + remainder);
  }

  const T* x_;
  Lane lane_;
  T largest_ = -std::numeric_limits<T>::infinity();
};

} // namespace graphspec::ops
