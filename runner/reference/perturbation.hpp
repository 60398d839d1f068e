#pragma once

#include "engine/tensor/array.hpp"
#include "engine/tensor/dice.hpp"

// The loops that `RoundingNoise` runs over every element of a model.
namespace graphspec::runner {

/// The largest error of each element is the sum of these.
struct ErrorAmplitudes {
  /// As a fraction of the element's magnitude.
  double relative = 0;
  /// For each element, or empty.
  std::span<const double> absolute;
  /// For each element that is not zero, and for zeros too if `zerosMayUnderflow` is set.
  double underflow = 0;
  bool zerosMayUnderflow = false;
};

/// Returns a copy of a floating-point tensor, with a uniformly random error in each finite element. A zero
/// keeps its sign, so that a sum of squares that underflowed does not become negative. An element that is no
/// larger than its absolute error becomes exactly zero in some runs.
[[nodiscard]] Array perturb(const Array& tensor, const ErrorAmplitudes& amplitudes, Dice& rng);

// These two are false for anything but a floating-point tensor.
[[nodiscard]] bool hasZero(const Array& array);
[[nodiscard]] bool hasNonFinite(const Array& array);

/// Counts the elements of a floating-point tensor that have the magnitude of its middle one, unless that is
/// 0.
[[nodiscard]] int64_t countRepeats(const Array& tensor);

} // namespace graphspec::runner
