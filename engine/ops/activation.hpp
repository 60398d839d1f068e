#pragma once

#include "engine/ops/scalar_math.hpp"

// The formulas that serve both as ops and as the gates of recurrent ops. None overflows on the way.
namespace graphspec::ops {

inline constexpr auto sigmoid = [](auto x) {
  const auto decay = std::exp(-std::abs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
};

inline constexpr auto softplus = []<typename T>(T x) {
  return larger(x, T{0}) + std::log1p(std::exp(-std::abs(x)));
};

inline constexpr auto hardSigmoid = []<typename T>(T x, T alpha, T beta) {
  return smaller(larger(alpha * x + beta, T{0}), T{1});
};

} // namespace graphspec::ops
