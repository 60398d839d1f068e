#pragma once

#include "engine/tensor/array.hpp"
#include "engine/tensor/dice.hpp"

#include <optional>

// The distributions of generated input data. Each is aimed at a boundary that uniform data never reaches.
namespace graphspec::runner {

/// What a distribution may depend on.
struct InputContext {
  /// The model's scalar constants and numeric attributes.
  std::span<const double> constants;
  /// If it is set, each element is at least `first` and less than `second`.
  std::optional<std::pair<double, double>> range;
  /// The limit on the magnitude of an integer.
  double maxInteger = 0x1p31;
};

struct InputClass {
  /// For messages, as in "multiples of 0.5".
  std::string_view description;
  /// Fills `values`, whose last axis has `rowLength` elements.
  void (*fill)(std::span<double> values, size_t rowLength, const InputContext& context, Dice& rng);
};

// In each list, the classes that expose the most bugs come first.
[[nodiscard]] std::span<const InputClass> getFloatClasses();
[[nodiscard]] std::span<const InputClass> getIntegerClasses();
[[nodiscard]] std::span<const InputClass> getBooleanClasses();
/// Floats with some NaNs and infinities, for a model that tests for them.
[[nodiscard]] const InputClass& getNonFiniteClass();
/// The integers 0 and 1, which most ops accept as indices.
[[nodiscard]] const InputClass& getZeroOrOneClass();

/// Generates a tensor of a numeric or boolean type. An element that is outside `context.range` or the range
/// of the type is replaced by one inside it.
[[nodiscard]] Array generateInput(const TensorType& type, const InputClass& inputClass,
                                  const InputContext& context, Dice& rng);

} // namespace graphspec::runner
