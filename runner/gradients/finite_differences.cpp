#include "runner/gradients/finite_differences.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace graphspec::runner {
namespace {

/// The slopes of the secants on each side of a point.
struct Secants {
  double left;
  double right;
  /// The rounding error of each slope.
  double roundingError;

  [[nodiscard]] double getCentralSlope() const { return (left + right) / 2; }
};

Secants computeSecants(const ScalarFunction& function, double step) {
  const double below = function.point - step;
  const double above = function.point + step;
  return {.left = (function.value - function.evaluate(below)) / (function.point - below),
          .right = (function.evaluate(above) - function.value) / (above - function.point),
          .roundingError = 2 * function.roundingError / step};
}

struct SlopeEstimate {
  double slope = std::numeric_limits<double>::quiet_NaN();
  double error = std::numeric_limits<double>::infinity();
};

/// Truncation error falls with the step and rounding error grows, so it tries a range of steps. The distance
/// to the slopes of the neighbouring steps estimates the truncation error.
SlopeEstimate findBestSlope(const ScalarFunction& function) {
  constexpr double stepRatio = 4;
  const double magnitude = function.point == 0 ? 1 : std::abs(function.point);
  const double maxStep = 0.1 * std::max(magnitude, 1.0);
  std::vector<Secants> secants;
  for (double step = std::max(1e-10 * magnitude, 1e-60); step < maxStep;) {
    secants.push_back(computeSecants(function, step));
    step *= stepRatio;
  }
  SlopeEstimate best;
  for (size_t index = 1; index + 1 < secants.size(); ++index) {
    const double slope = secants[index].getCentralSlope();
    // The next step's truncation error is 16 times as large.
    const double error = secants[index].roundingError +
                         2 * std::abs(slope - secants[index - 1].getCentralSlope()) +
                         std::abs(slope - secants[index + 1].getCentralSlope()) / stepRatio;
    if (error < best.error) {
      best = {.slope = slope, .error = error};
    }
  }
  return best;
}

} // namespace

DerivativeCheck checkDerivative(const ScalarFunction& function, double derivative, double rtol, double atol) {
  using enum DerivativeCheck::Result;
  const auto getTolerance = [&](double slope) { return atol + rtol * std::abs(slope); };
  const Secants first = computeSecants(function, 1e-6 * std::max(0.1, std::abs(function.point)));
  if (const double slope = first.getCentralSlope();
      std::isfinite(slope) && std::abs(derivative - slope) <= getTolerance(slope)) {
    return {.result = Agrees, .difference = slope, .bound = getTolerance(slope)};
  }
  const auto [slope, error] = findBestSlope(function);
  if (!std::isfinite(error)) {
    return {.result = NotFinite};
  }
  DerivativeCheck check{.result = Differs, .difference = slope, .bound = getTolerance(slope) + error};
  const auto [low, high] = std::minmax(first.left, first.right);
  if (std::abs(derivative - slope) <= check.bound) {
    check.result = Agrees;
  } else if (const double margin = getTolerance(derivative) + first.roundingError;
             high - low > 4 * margin && derivative >= low - margin && derivative <= high + margin) {
    check.result = BetweenSlopes;
  }
  return check;
}

} // namespace graphspec::runner
