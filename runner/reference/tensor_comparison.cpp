#include "runner/reference/tensor_comparison.hpp"

#include "runner/reference/float_format.hpp"

#include <cstring>
#include <ranges>

namespace graphspec::runner {
namespace {

/// Returns the distance between two tensors at each index. Doubles cannot tell all 64-bit integers apart, so
/// different integers are at least 1 apart, and different strings infinitely far.
class ElementDistances {
public:
  ElementDistances(const Array& lhs, const Array& rhs)
      : lhs_(lhs), rhs_(rhs), isString_(lhs.dtype() == DType::String),
        isExact_(!isFloat(nativeType(lhs.dtype()))), width_(byteWidth(lhs.dtype())),
        left_(isString_ ? Reals() : lhs.toDoubles()), right_(isString_ ? Reals() : rhs.toDoubles()) {}

  double operator[](int64_t index) const {
    if (!isExact_) {
      return computeDistance(left_[index], right_[index]);
    }
    if (std::memcmp(lhs_.data() + index * width_, rhs_.data() + index * width_, width_) == 0) {
      return 0;
    }
    return isString_ ? std::numeric_limits<double>::infinity()
                     : std::max(computeDistance(left_[index], right_[index]), 1.0);
  }

  [[nodiscard]] double getRight(int64_t index) const { return isString_ ? 0 : right_[index]; }

private:
  using Reals = std::vector<double>;

  const Array& lhs_;
  const Array& rhs_;
  bool isString_;
  bool isExact_;
  size_t width_;
  Reals left_;
  Reals right_;
};

double computeToleranceBound(const Tolerance& tolerance, const Array& expected) {
  if (!tolerance.isSet() || !isFloat(nativeType(expected.dtype()))) {
    return 0;
  }
  const Tolerance complete = tolerance.withDefaults(expected.dtype());
  return *complete.atol + *complete.rtol * findMaxMagnitude(expected);
}

} // namespace

TensorComparison::TensorComparison(Array actual, Array expected, const ComparisonRules& rules)
    : actual_(std::move(actual)), expected_(std::move(expected)) {
  const FloatFormat format = rules.allowsRoundingError ? getFloatFormat(expected_.dtype()) : FloatFormat();
  const double toleranceBound = computeToleranceBound(rules.tolerance, expected_);
  const ElementDistances errors(actual_, expected_);
  const std::vector<double> initialValues =
      rules.initialValue ? rules.initialValue.toDoubles() : std::vector<double>();
  // Every engine computes a 16-bit update in float32, so only a result near a midpoint can round differently.
  const double updateUlps =
      byteWidth(expected_.dtype()) == 2 ? 1 : 2 * static_cast<double>(rules.updateCount);
  for (int64_t index = 0; index < expected_.elements(); ++index) {
    const double error = errors[index];
    const double value = errors.getRight(index);
    if (error == 0 || (rules.ignoresNonFinite && !std::isfinite(value))) {
      continue;
    }
    const double magnitude = std::isfinite(value) ? std::abs(value) : 0;
    double ulps = 4 * magnitude;
    if (!initialValues.empty() && std::isfinite(value - initialValues[index])) {
      ulps = 4 * std::abs(value - initialValues[index]) + updateUlps * magnitude;
    }
    const double bound = std::max(ulps * format.epsilon + 4 * format.underflowError, toleranceBound);
    if (error > bound) {
      failingElements_.push_back({.index = index, .error = error, .baseBound = bound});
    }
  }
}

bool TensorComparison::acceptsRun(const Array& unperturbed, const Array& perturbed) const {
  return !passes() && unperturbed.type() == expected_.type() && perturbed.type() == expected_.type();
}

void TensorComparison::addPartlyPerturbedRun(const Array& unperturbed, const Array& perturbed, double scale) {
  if (!acceptsRun(unperturbed, perturbed)) {
    return;
  }
  const ElementDistances deviations(perturbed, unperturbed);
  for (Element& element : failingElements_) {
    element.deviation = std::max(element.deviation, scale * deviations[element.index]);
  }
  std::erase_if(failingElements_, [](const Element& element) { return element.error <= element.getBound(); });
}

void TensorComparison::addPerturbedRun(const Array& unperturbed, const Array& perturbed, double scale) {
  addPartlyPerturbedRun(unperturbed, perturbed, scale);
  if (!acceptsRun(unperturbed, perturbed)) {
    return;
  }
  const FloatFormat format = getFloatFormat(expected_.dtype());
  const double minRelativeJump = format.epsilon == 0 ? 0 : std::max(16 * format.epsilon, 0x1p-10);
  const ElementDistances deviations(perturbed, unperturbed);
  movements_.resize(expected_.elements());
  for (auto [index, movement] : std::views::enumerate(movements_)) {
    const double distance = deviations[index];
    const double minJump =
        minRelativeJump * std::abs(deviations.getRight(index)) + 16 * format.underflowError;
    movement.jumpCount += distance > minJump ? 1 : 0;
    movement.count += distance > 0 ? 1 : 0;
    movement.totalDistance += distance;
    movement.maxDistance = std::max(movement.maxDistance, distance);
  }
  ++runCount_;
  if (!passes() && areFailuresRareJumps()) {
    failingElements_.clear();
  }
}

void TensorComparison::acceptUnboundedElements() {
  if (passes() || !isFloat(expected_.dtype())) {
    return;
  }
  if (runCount_ == 0) {
    // The noise changed the tensor's shape in every run, or made every run fail, so there is no estimate.
    if (!findMismatch(actual_, expected_, {}, Magnitude::OfTensor)) {
      failingElements_.clear();
    }
    return;
  }
  const std::vector<double> actual = actual_.toDoubles();
  const std::vector<double> expected = expected_.toDoubles();
  std::erase_if(failingElements_, [&](const Element& element) {
    // The largest of 64 normal deviations is about three times their mean.
    const Movement& movement = movements_[element.index];
    if (movement.count == runCount_ && movement.maxDistance * runCount_ > 6 * movement.totalDistance &&
        element.error <= 16 * element.getBound()) {
      return true;
    }
    // If the noise is larger than a divisor, it only shrinks the quotient, which an engine may find much
    // larger.
    const double magnitude = std::abs(expected[element.index]);
    return magnitude > 0 && std::isfinite(magnitude) && element.deviation >= magnitude / 2 &&
           (!std::isfinite(actual[element.index]) || element.deviation <= 2 * magnitude);
  });
}

/// In a deep quantized model, one rounding error flips a few results of every later quantizer. Each run, a
/// correct engine's too, then moves some elements that no other run moves. The elements that moved in exactly
/// one perturbed run predict how many (the Good-Turing estimate).
bool TensorComparison::areFailuresRareJumps() const {
  constexpr int minRunCount = 8;
  if (runCount_ < minRunCount) {
    return false;
  }
  int64_t singleJumpCount = 0;
  double maxJump = 0;
  for (const Movement& movement : movements_) {
    if (movement.jumpCount > 0 && 4 * movement.jumpCount <= runCount_ &&
        std::isfinite(movement.maxDistance)) {
      singleJumpCount += movement.jumpCount == 1 ? 1 : 0;
      maxJump = std::max(maxJump, movement.maxDistance);
    }
  }
  return std::ssize(failingElements_) <= 2 + 3 * singleJumpCount / runCount_ &&
         std::ranges::all_of(failingElements_,
                             [&](const Element& element) { return element.error <= 4 * maxJump; });
}

std::string TensorComparison::describeFailure() const {
  const Element worst = std::ranges::max(failingElements_, {}, [](const Element& element) {
    return std::pair(element.error / element.getBound(), element.error);
  });
  return fmt::format("{} (error {:.3g}, allowed {:.3g})",
                     describeDifference(actual_, expected_, std::ssize(failingElements_), worst.index),
                     worst.error, worst.getBound());
}

} // namespace graphspec::runner
