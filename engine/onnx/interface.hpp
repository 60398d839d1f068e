#pragma once

#include "engine/onnx/model.hpp"

// Compares the inputs and outputs of an optimiser's `result` with those of its `source`.
namespace graphspec {

/// Describes the first difference in names, order, types, shapes, symbolic axes or overridable initializers.
/// `result` may declare an output size that `source` leaves unknown.
[[nodiscard]] std::optional<std::string> findInterfaceChange(const Model& source, const Model& result,
                                                             bool allowsDroppedInputs);

/// Whether `result` declares an output type that differs from the one in `source`.
[[nodiscard]] bool hasRefinedOutputTypes(const Model& source, const Model& result);

/// Describes the first of those output types that a run of `result` on `inputs` contradicts.
[[nodiscard]] std::optional<std::string> findWrongOutputType(const Model& source, const Model& result,
                                                             const NamedArrays& inputs,
                                                             const NamedArrays& outputs);

} // namespace graphspec
