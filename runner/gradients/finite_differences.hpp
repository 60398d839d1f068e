#pragma once

#include <cstdint>
#include <functional>

namespace graphspec::runner {

/// A function of one number, whose derivative at `point` is in question.
struct ScalarFunction {
  std::function<double(double)> evaluate;
  double point = 0;
  /// The function's value at `point`.
  double value = 0;
  /// A bound on the absolute rounding error of one evaluation.
  double roundingError = 0;
};

struct DerivativeCheck {
  enum class Result : uint8_t {
    Agrees,
    /// The function has a kink or a jump, and the derivative lies between its two one-sided slopes.
    BetweenSlopes,
    Differs,
    /// The function is not finite around the point.
    NotFinite,
  };

  Result result = Result::Agrees;
  /// The central difference.
  double difference = 0;
  /// The error that was allowed, including the truncation and rounding error of `difference`.
  double bound = 0;
};

/// Compares `derivative` with a central difference, within `atol + rtol × |difference|`. If it is not that
/// close, the step with the smallest estimated error decides, and that error is allowed too.
[[nodiscard]] DerivativeCheck checkDerivative(const ScalarFunction& function, double derivative, double rtol,
                                              double atol);

} // namespace graphspec::runner
