#pragma once

#include "engine/tensor/compare.hpp"
#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// Checks a training case on `inputs`, and returns a message for each failure of the first stage that fails:
/// 1. Autodiff against central differences, both in double precision.
/// 2. The compiled program's gradients against those, within the rounding error of the model's own types.
/// 3. The weights and optimizer state of the program without further anchors, against `PlainTrainer`.
///
/// `tolerance` can only loosen each stage.
[[nodiscard]] Strings checkGradients(const Case& testCase, const NamedArrays& inputs,
                                     const Tolerance& tolerance);

} // namespace graphspec::runner
