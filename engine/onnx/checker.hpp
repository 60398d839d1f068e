#pragma once

#include "engine/onnx/contents.hpp"

// ONNX's full checker, which is a structural check followed by strict shape inference.
namespace graphspec {

struct CheckerError {
  /// ONNX's code for the rule that failed. Some rules have none.
  std::string code;
  std::string message;
};

[[nodiscard]] std::optional<CheckerError> findStructureError(const onnx::ModelProto& model);
/// Adds the inferred types to `model`. Returns the error message if inference fails.
[[nodiscard]] std::optional<std::string> inferShapesStrictly(onnx::ModelProto& model);

/// Returns the full checker's message for `result`, unless `source` has an error of the same kind. An
/// optimiser's fused ops are valid. Missing types of inputs and outputs are left to `findInterfaceChange`.
[[nodiscard]] std::optional<std::string> findAddedCheckerError(const Model& source, const Model& result);

} // namespace graphspec
