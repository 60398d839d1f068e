#pragma once

#include "engine/tensor/compare.hpp"
#include "runner/gradients/double_model.hpp"

namespace graphspec::runner {

/// Compares each element of the model's gradients with a central difference. Returns a message for each
/// tensor that fails, or one message if no element tells a correct gradient from zero.
[[nodiscard]] Strings compareWithDifferences(DoubleModel& model, const Tolerance& tolerance);

} // namespace graphspec::runner
