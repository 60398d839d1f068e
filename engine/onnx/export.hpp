#pragma once

#include "engine/ir/graph.hpp"
#include "engine/onnx/completion.hpp"
#include "engine/onnx/import.hpp"

#include <string>

namespace graphspec {

/// The bytes of an ONNX model that computes the graph's anchors, with its nodes in the graph's
/// order. ONNX cannot say "in place", so those ops are written in their plain form.
[[nodiscard]] std::string exportGraph(const Graph& graph);

/// The bytes of the source model, with these values as initializers. `compiled` gives the types
/// of outputs that the model leaves out and ONNX cannot infer.
[[nodiscard]] std::string exportWithValues(const Model& model, const NamedArrays& values,
                                           const Graph* compiled = nullptr);

/// The bytes of the source model as another tool should see it: its weights and constants are
/// initializers that cannot be fed, and these tensors are its outputs. Symbolic axes and the other
/// overridable initializers are kept.
[[nodiscard]] std::string exportAsBound(const Model& model, const Bindings& bindings, const Strings& outputs,
                                        const TypeLookup& lookUpType);

} // namespace graphspec
