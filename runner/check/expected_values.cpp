#include "runner/check/expected_values.hpp"

#include "runner/reference/compare_results.hpp"
#include "runner/reference/float_format.hpp"

#include <ranges>

namespace graphspec::runner {

bool isBelowTolerance(const Array& expected, const Tolerance& tolerance) {
  const double maxMagnitude = findMaxMagnitude(expected);
  return maxMagnitude > 0 && maxMagnitude <= *tolerance.withDefaults(expected.dtype()).atol;
}

std::optional<std::string> findValueMismatch(const Array& actual, const Array& expected,
                                             const Tolerance& tolerance) {
  std::optional<std::string> mismatch = findMismatch(actual, expected, tolerance);
  if (mismatch || actual == expected || !isBelowTolerance(expected, tolerance)) {
    return mismatch;
  }
  return findMismatch(actual, expected, {.rtol = tolerance.rtol, .atol = 0}, Magnitude::OfTensor)
      .transform([](const std::string& how) {
        return how + "; atol does not count here, since it exceeds every expected value";
      });
}

std::optional<std::string> findSmallElementMismatch(const Array& actual, const Array& expected,
                                                    const std::string& anchor, const Case& testCase) {
  if (!isFloatTensor(actual) || actual == expected) {
    return std::nullopt;
  }
  const double atol = *Tolerance().withDefaults(actual.dtype()).atol;
  std::vector<double> values = actual.toDoubles();
  bool hasSuspects = false;
  for (auto [value, expectedValue] : std::views::zip(values, expected.toDoubles())) {
    const double magnitude = std::abs(expectedValue);
    if (magnitude > 0 && magnitude < atol && std::abs(value - expectedValue) > magnitude / 2) {
      value = expectedValue;
      hasSuspects = true;
    }
  }
  if (!hasSuspects || !testCase.checksReference) {
    return std::nullopt;
  }
  ReferenceModel reference(testCase);
  ReferenceRun run = reference.runFirstSample(testCase.makeInputs());
  run.expected = {.anchors = {{anchor, Array::of(actual.shape(), values).cast(actual.dtype())}}};
  run.isInterpreted = false;
  const std::vector<Mismatch> mismatches = compareResults({.anchors = {{anchor, actual}}}, run, reference,
                                                          [](const std::string&) { return Tolerance(); });
  if (mismatches.empty()) {
    return std::nullopt;
  }
  return mismatches[0].description + "; the default atol does not count for an expected value below it";
}

std::optional<std::string> findChangeMismatch(const Array& actual, const Array& expected,
                                              const Array& initial) {
  if (!isFloatTensor(actual) || actual.type() != initial.type()) {
    return std::nullopt;
  }
  double maxChange = 0;
  for (const auto [found, before] : std::views::zip(actual.toDoubles(), initial.toDoubles())) {
    maxChange = std::isfinite(found - before) ? std::max(maxChange, std::abs(found - before)) : maxChange;
  }
  return findMismatch(actual, expected,
                      {.rtol = getFloatFormat(actual.dtype()).epsilon, .atol = maxChange / 10})
      .transform([&](const std::string& how) {
        return fmt::format("{}; atol is a tenth of the largest change that training made, {:.3g}", how,
                           maxChange);
      });
}

} // namespace graphspec::runner
