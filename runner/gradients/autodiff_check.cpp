#include "runner/gradients/autodiff_check.hpp"

#include "runner/gradients/finite_differences.hpp"
#include "runner/reference/float_format.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

constexpr Tolerance differenceTolerance{.rtol = 1e-4, .atol = 1e-6};

std::string describeWrongElement(const std::string& tensor, const Shape& shape, int64_t flatIndex,
                                 double derivative, const DerivativeCheck& check) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flatIndex /= shape[axis]) {
    index[axis] = flatIndex % shape[axis];
  }
  return fmt::format(
      "the gradient of '{}' differs from central differences: at {}: expected {:.7g}, found {:.7g} "
      "(error {:.3g}, allowed {:.3g})",
      tensor, toString(index), check.difference, derivative, std::abs(derivative - check.difference),
      check.bound);
}

class AutodiffCheck {
public:
  AutodiffCheck(DoubleModel& model, const Tolerance& tolerance)
      : model_(model), tolerance_(tolerance), loss_(model.computeLoss()),
        lossError_(model.estimateLossError()) {}

  Strings run() {
    Strings failures;
    for (const auto& [tensor, gradient] : model_.getGradients()) {
      if (std::optional<std::string> failure = checkTensor(tensor, gradient)) {
        failures.push_back(*std::move(failure));
      }
    }
    if (failures.empty() && !hasSignificantElement_) {
      failures.push_back(firstKink_.value_or(
          "the gradients cannot be checked: each is smaller than atol; the data may saturate an op"));
    }
    return failures;
  }

private:
  std::optional<std::string> checkTensor(const std::string& tensor, const Array& gradient) {
    const Tolerance loosest = differenceTolerance.orLooser(tolerance_);
    // The default atol must not hide a tensor whose gradients are all small.
    const double atol = std::max(tolerance_.atol.value_or(0),
                                 std::min(*loosest.atol, *loosest.rtol * findMaxMagnitude(gradient)));
    const std::span<double> values = model_.getValues(tensor);
    for (const auto [index, derivative] : std::views::enumerate(gradient.span<const double>())) {
      double& value = values[index];
      const double point = value;
      if (std::isinf(point)) {
        continue; // No step changes it, as in an additive mask.
      }
      const auto computeLossAt = [&](double changed) {
        value = changed;
        return computeLossOrNan();
      };
      const DerivativeCheck check = checkDerivative(
          {.evaluate = computeLossAt, .point = point, .value = loss_, .roundingError = lossError_},
          derivative, *loosest.rtol, atol);
      value = point;
      const auto describe = [&] {
        return describeWrongElement(tensor, gradient.shape(), index, derivative, check);
      };
      switch (check.result) {
        using enum DerivativeCheck::Result;
      case Agrees:
        hasSignificantElement_ |= std::abs(check.difference) > std::max(check.bound, *loosest.atol);
        break;
      case BetweenSlopes:
        firstKink_ = firstKink_.value_or(describe() +
                                         "; the loss has a kink there, and no other element can be checked");
        break;
      case Differs: return describe();
      case NotFinite:
        return fmt::format(
            "the gradient of '{}' cannot be checked: its central differences are not finite; keep "
            "the data within the ops' domains",
            tensor);
      }
    }
    return std::nullopt;
  }

  /// A large step may leave an op's domain.
  double computeLossOrNan() {
    try {
      return model_.computeLoss();
    } catch (const Error&) {
      return std::numeric_limits<double>::quiet_NaN();
    }
  }

  DoubleModel& model_;
  Tolerance tolerance_;
  double loss_;
  double lossError_;
  /// Whether some element agreed with a difference that a gradient of zero would not agree with.
  bool hasSignificantElement_ = false;
  std::optional<std::string> firstKink_;
};

} // namespace

Strings compareWithDifferences(DoubleModel& model, const Tolerance& tolerance) {
  return AutodiffCheck(model, tolerance).run();
}

} // namespace graphspec::runner
