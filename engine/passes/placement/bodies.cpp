#include "engine/ir/subgraph.hpp"
#include "engine/passes/placement/placement.hpp"

namespace graphspec::passes {
namespace {

/// Ops on one IPU that shared a body still do.
using PlacedBodies = std::map<std::pair<Subgraph, std::optional<int64_t>>, Subgraph>;

void placeBodiesOf(Graph& graph, PlacedBodies& placed) {
  for (const OpId id : graph.ops()) {
    const Placement placement{.ipu = graph[id].placement().ipu};
    for (const auto& [name, body] : subgraphsOf(graph[id])) {
      Subgraph& result = placed[{body, placement.ipu}];
      if (!result) {
        const auto copy = std::make_shared<Graph>(*body);
        copy->setDevice(graph.device());
        std::ranges::for_each(copy->ops(), [&](OpId inner) { copy->place(inner, placement); });
        std::ranges::for_each(copy->tensors(), [&](TensorId inner) { copy->place(inner, placement); });
        placeBodiesOf(*copy, placed);
        result = copy->revision() == body->revision() ? body : copy;
      }
      if (result != body) {
        graph.setAttribute(id, name, result);
      }
    }
  }
}

} // namespace

void placeBodies(Graph& graph) {
  PlacedBodies placed;
  placeBodiesOf(graph, placed);
}

} // namespace graphspec::passes
