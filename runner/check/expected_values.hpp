#pragma once

#include "runner/check/check.hpp"

// Compares results with the values that a spec or a golden file expects. A tolerance that is larger than
// those values would accept a wrong program too, so these comparisons do not rely on it alone.
namespace graphspec::runner {

/// Whether the tolerance's `atol`, or its default, would accept 0 for every finite element, although some are
/// not 0.
[[nodiscard]] bool isBelowTolerance(const Array& expected, const Tolerance& tolerance);

/// Like `findMismatch`, but an `atol` that is above all the expected values does not count.
[[nodiscard]] std::optional<std::string> findValueMismatch(const Array& actual, const Array& expected,
                                                           const Tolerance& tolerance);

/// Checks the elements of an anchor whose expected values are not 0 but are below the default `atol`. Each
/// must be within half of its expected value, or within its rounding error.
[[nodiscard]] std::optional<std::string> findSmallElementMismatch(const Array& actual, const Array& expected,
                                                                  const std::string& anchor,
                                                                  const Case& testCase);

/// Checks that a trained weight's error is small beside the largest change of any of its elements.
[[nodiscard]] std::optional<std::string> findChangeMismatch(const Array& actual, const Array& expected,
                                                            const Array& initial);

} // namespace graphspec::runner
