#pragma once

#include "engine/ir/graph.hpp"
#include "engine/onnx/model.hpp"

namespace graphspec {

/// What the caller says of a model's inputs and initializers, by exact name.
struct Bindings {
  DimBindings dims;
  /// These become weights or constants with this value; no array keeps the initializer's.
  NamedArrays weights;
  NamedArrays constants;
  /// One batch of the inputs that will be fed, or of some of them. They bind symbolic
  /// dimensions, override initializers, and give the values of inputs that decide shapes.
  NamedArrays inputs;
};

enum class ImportPurpose : uint8_t { Inference, Training };

/// Builds a typed graph with static shapes, and no anchors yet.
[[nodiscard]] Graph importModel(const Model& model, const Bindings& bindings, const OpRegistry& registry,
                                ImportPurpose purpose = ImportPurpose::Inference);

} // namespace graphspec
