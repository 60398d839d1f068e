#include "engine/tensor/compare.hpp"

#include "engine/tensor/value.hpp"

#include <cmath>
#include <cstring>
#include <limits>

namespace graphspec {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Tolerance defaultTolerance(DType dtype) {
  switch (dtype) {
  case DType::Double: return {.rtol = 1e-7, .atol = 1e-9};
  case DType::Float16: return {.rtol = 5e-3, .atol = 1e-3};
  case DType::BFloat16: return {.rtol = 3e-2, .atol = 1e-2};
  default: return {.rtol = 1e-4, .atol = 1e-6};
  }
}

Ints unravel(int64_t index, const Shape& shape) {
  Ints position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

/// No string is further from the expected one than another is.
std::vector<double> magnitudes(const Array& array) {
  return array.dtype() == DType::String ? std::vector<double>(static_cast<size_t>(array.elements()))
                                        : array.toDoubles();
}

double largestFinite(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) {
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  }
  return largest;
}

std::optional<std::string> findEntryMismatch(std::span<const Array> actual, std::span<const Array> expected,
                                             const Tolerance& tolerance, Magnitude magnitude) {
  if (actual.size() != expected.size()) {
    return fmt::format("expected a sequence of length {}, found {}", expected.size(), actual.size());
  }
  for (size_t index = 0; index < actual.size(); ++index) {
    if (const auto mismatch = findMismatch(actual[index], expected[index], tolerance, magnitude)) {
      return fmt::format("entry {}: {}", index, *mismatch);
    }
  }
  return std::nullopt;
}

} // namespace

Tolerance Tolerance::withDefaults(DType dtype) const {
  const Tolerance defaults = defaultTolerance(dtype);
  return {.rtol = rtol ? rtol : defaults.rtol, .atol = atol ? atol : defaults.atol};
}

double computeDistance(double lhs, double rhs) {
  if (lhs == rhs || (std::isnan(lhs) && std::isnan(rhs))) {
    return 0;
  }
  return std::isfinite(lhs) && std::isfinite(rhs) ? std::abs(lhs - rhs) : infinity;
}

std::string describeDifference(const Array& actual, const Array& expected, int64_t differingCount,
                               int64_t worstIndex) {
  return fmt::format("{} of {} elements differ; the worst is at {}: expected {}, found {}", differingCount,
                     actual.elements(), toString(unravel(worstIndex, actual.shape())),
                     elementToString(expected, worstIndex), elementToString(actual, worstIndex));
}

std::optional<std::string> findMismatch(const Array& actual, const Array& expected,
                                        const Tolerance& tolerance, Magnitude magnitude) {
  if (actual.type() != expected.type()) {
    return fmt::format("expected {}, found {}", toString(expected.type()), toString(actual.type()));
  }
  if (actual.type().kind == ValueKind::Sequence) {
    return findEntryMismatch(entriesOf(actual), entriesOf(expected), tolerance, magnitude);
  }
  if (actual == expected) {
    return std::nullopt;
  }
  const bool exact = !isFloat(nativeType(actual.dtype()));
  const Tolerance complete = tolerance.withDefaults(actual.dtype());
  const double rtol = exact ? 0 : *complete.rtol;
  const double atol = exact ? 0 : *complete.atol;
  const std::vector<double> found = magnitudes(actual);
  const std::vector<double> wanted = magnitudes(expected);
  const double largest = largestFinite(wanted);
  const size_t width = byteWidth(actual.dtype());

  int64_t wrong = 0;
  int64_t worst = 0;
  double worstExcess = -1;
  for (size_t i = 0; i < found.size(); ++i) {
    const double scale = magnitude == Magnitude::OfTensor ? largest : largestFinite({&wanted[i], 1});
    const double excess = computeDistance(found[i], wanted[i]) - (atol + rtol * scale);
    // Doubles cannot tell large 64-bit integers apart.
    if (exact ? std::memcmp(actual.data() + i * width, expected.data() + i * width, width) != 0
              : excess > 0) {
      ++wrong;
      if (excess > worstExcess) {
        worstExcess = excess;
        worst = static_cast<int64_t>(i);
      }
    }
  }
  if (wrong == 0) {
    return std::nullopt;
  }
  const std::string allowed =
      exact ? "no tolerance: the type is exact"
            : fmt::format("tolerance: rtol {}{}, atol {}", rtol,
                          magnitude == Magnitude::OfTensor ? fmt::format(" of {:g}", largest) : "", atol);
  return fmt::format("{} ({})", describeDifference(actual, expected, wrong, worst), allowed);
}

} // namespace graphspec
