#include "engine/onnx/inlined_nodes.hpp"

#include <ranges>

namespace graphspec {
namespace {

Annotations inheriting(Annotations own, const Annotations& outer) {
  const Annotations unset;
  for (const auto field : {&Annotations::priority, &Annotations::inplacePriority}) {
    own.*field = own.*field == unset.*field ? outer.*field : own.*field;
  }
  for (const auto field : {&Placement::ipu, &Placement::stage, &Placement::phase}) {
    own.placement.*field = own.placement.*field ? own.placement.*field : outer.placement.*field;
  }
  own.recompute = own.recompute || outer.recompute;
  for (const std::string& name : outer.exclude) {
    if (!own.excludes(name)) {
      own.exclude.push_back(name);
    }
  }
  return own;
}

/// An op with the node's name and type, which reads nothing and which nothing reads.
OpId addPlaceholder(Graph& graph, const InlinedNode& node) {
  const auto def = std::make_shared<const OpDef>(
      OpDef{.name = node.def->name, .inputs = {0}, .infer = [](const OpContext&) {
              return std::vector<TensorType>(1);
            }});
  graph.keepAlive(def);
  return graph.addOp({.name = graph.findOp(node.name) == OpId::None ? node.name : graph.freshName(node.name),
                      .def = def.get(),
                      .outputs = {graph.freshName(node.name + "/Inlined")},
                      .annotations = node.annotations});
}

} // namespace

void annotateThrough(Graph& graph, std::vector<InlinedNode> nodes, const Annotator& annotate) {
  if (annotate) {
    auto placeholders =
        nodes | std::views::transform([&](const InlinedNode& node) { return addPlaceholder(graph, node); }) |
        std::ranges::to<std::vector>();
    annotate(graph);
    for (size_t index = 0; index < nodes.size(); ++index) {
      nodes[index].annotations = graph[placeholders[index]].annotations;
      graph.eraseOp(placeholders[index]);
    }
  }
  for (const InlinedNode& node : nodes) {
    for (size_t index = node.firstOp; index < node.endOp && node.annotations != Annotations{}; ++index) {
      if (const auto id = static_cast<OpId>(index); graph.contains(id)) {
        graph.annotate(id, inheriting(graph[id].annotations, node.annotations));
      }
    }
  }
}

} // namespace graphspec
