#pragma once

#include "engine/onnx/import.hpp"

namespace graphspec {

using Annotator = std::function<void(Graph&)>;

/// A node that import replaced with the ops of its subgraph.
struct InlinedNode {
  std::string name;
  const OpDef* def;
  Annotations annotations;
  /// The range of those ops' ids.
  size_t firstOp;
  size_t endOp;
};

/// Runs `annotate`, if there is one, with the nodes back in the graph for it to find. Then each
/// node's ops take its annotations, wherever they have none of their own. Inner nodes come first.
void annotateThrough(Graph& graph, std::vector<InlinedNode> nodes, const Annotator& annotate);

/// `importModel` and then `annotate`, which also reaches the nodes that import inlines.
[[nodiscard]] Graph importAnnotated(const Model& model, const Bindings& bindings, const OpRegistry& registry,
                                    ImportPurpose purpose, const Annotator& annotate);

} // namespace graphspec
