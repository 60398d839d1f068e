#pragma once

#include "engine/ir/graph.hpp"
#include "engine/onnx/model.hpp"

// Other tools' models, to be looked at and never run.
namespace graphspec {

/// The model node for node, with its own types, attributes and names, whether or not the ops are
/// known. A tensor whose type neither the model nor ONNX's inference gives is dynamic.
[[nodiscard]] Graph graphAsSpelled(const Model& model, const DimBindings& dims);

/// The names and attributes of the ops that ONNX defines. The first call is slow.
[[nodiscard]] const OpRegistry& standardOps();

} // namespace graphspec
