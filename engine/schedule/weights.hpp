#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace graphspec::schedule {

/// A smooth stand-in for the peak is the sum over the steps of a weight that grows exponentially
/// with the live bytes. Unlike the peak, it rewards lowering one of several high steps.
class Weights {
public:
  /// The weight doubles with each such share of the peak.
  Weights(int64_t peak, double share) : peak_(peak), slope_(1 / (share * static_cast<double>(peak))) {}

  /// 1 at the peak.
  [[nodiscard]] double of(int64_t live) const { return factor(live - peak_); }

  /// What so many more bytes multiply a weight by. `std::exp2` may round differently elsewhere.
  [[nodiscard]] double factor(int64_t bytes) const {
    constexpr int exponentBias = 1023;
    constexpr unsigned fractionBits = 52;
    const double exponent = std::clamp(static_cast<double>(bytes) * slope_, -500.0, 100.0) + exponentBias;
    const auto whole = static_cast<int64_t>(exponent);
    const double part = exponent - static_cast<double>(whole);
    return std::bit_cast<double>(static_cast<uint64_t>(whole) << fractionBits) *
           (1 + part * (0.6951 + part * (0.2262 + part * 0.0787)));
  }

private:
  int64_t peak_;
  double slope_;
};

} // namespace graphspec::schedule
