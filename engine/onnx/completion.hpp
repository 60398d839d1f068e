#pragma once

#include "engine/onnx/plain_model.hpp"

#include <functional>

// Supplies what a model's text may omit and ONNX's checker requires.
namespace graphspec {

/// Returns the type that tensor `name` has when the model runs, or a dynamic type if that is unknown.
/// `isRequired` is set if ONNX's inference found no rank, which justifies running the model.
using TypeLookup = std::function<TensorType(const std::string& name, bool isRequired)>;

/// Declares the type of each output that lacks an element type or a rank, and raises the IR version to what
/// the model's element types need. Sizes come from ONNX's inference, unless `lookUpType` contradicts them.
void completeModel(onnx::ModelProto& model, const TypeLookup& lookUpType);

/// Completes `model` in the same way. Returns whether it then passes ONNX's full checker, and `lookUpType`
/// contradicts ONNX's inference for no tensor of the main graph.
[[nodiscard]] bool completeAndCheckModel(PlainModel& model, const TypeLookup& lookUpType);

} // namespace graphspec
