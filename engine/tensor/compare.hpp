#pragma once

#include "engine/tensor/array.hpp"

#include <optional>
#include <string>

namespace graphspec {

/// An error may reach atol + rtol × magnitude. A part left unset goes by the element type.
struct Tolerance {
  std::optional<double> rtol;
  std::optional<double> atol;

  [[nodiscard]] bool isSet() const { return rtol || atol; }
  /// Returns the tolerance with the defaults of `dtype` for the parts that are unset.
  [[nodiscard]] Tolerance withDefaults(DType dtype) const;
  /// For each part, the larger of those that are set.
  [[nodiscard]] Tolerance orLooser(const Tolerance& other) const {
    return {.rtol = std::max(rtol, other.rtol), .atol = std::max(atol, other.atol)};
  }
};

/// The magnitude that `rtol` scales: each expected element's own, or the largest finite one.
enum class Magnitude : uint8_t { OfElement, OfTensor };

/// Returns 0 for two NaNs or two equal infinities, and infinity for any other pair that is not finite.
[[nodiscard]] double computeDistance(double lhs, double rhs);

/// "3 of 8 elements differ; the worst is at [0,1]: expected 1, found 2"
[[nodiscard]] std::string describeDifference(const Array& actual, const Array& expected,
                                             int64_t differingCount, int64_t worstIndex);

/// Says how two arrays differ, if they do. Types and shapes must agree, integers and infinities
/// are exact, and NaN equals NaN.
[[nodiscard]] std::optional<std::string> findMismatch(const Array& actual, const Array& expected,
                                                      const Tolerance& tolerance,
                                                      Magnitude magnitude = Magnitude::OfElement);

} // namespace graphspec
