#include "engine/analysis/order.hpp"
#include "engine/analysis/placement.hpp"
#include "engine/passes/passes.hpp"

namespace graphspec::passes {
namespace {

/// Replaces copies between the same two IPUs, in list order, with one where the last stood.
void joinCopies(Graph& graph, std::span<const Op* const> copies) {
  const Op& last = *copies.back();
  OpRequest request{.name = graph.freshName(copies.front()->name + "/Merged"),
                    .def = last.def,
                    .attributes = last.attributes,
                    .annotations = last.annotations,
                    .section = last.section};
  for (const Op* copy : copies) {
    request.inputs.push_back(copy->inputs[0]);
    request.outputs.push_back(graph.freshName(copy->name + "/Joined"));
  }
  const Op& joined = graph[graph.addOp(std::move(request), last.id)];
  for (size_t index = 0; index < copies.size(); ++index) {
    graph.replaceOp(copies[index]->id, joined.outputs[index]);
  }
}

} // namespace

void mergeIpuCopies(PassContext& context) {
  if (!context.isPlaced) {
    return;
  }
  Graph& graph = context.graph;
  const std::vector<OpId> list = graph.ops();
  const std::vector<size_t> positions = positionsIn(graph, list);
  // Only a copy's first reader may delay it; for a later one that could close a cycle.
  std::vector<bool> seen(graph.opIdLimit());
  for (const OpId id : list) {
    std::map<std::tuple<int64_t, int64_t, bool>, std::vector<const Op*>> groups;
    for (const TensorId input :
         graph.contains(id) ? std::span(graph[id].inputs) : std::span<const TensorId>()) {
      const Op* copy = input == TensorId::None ? nullptr : graph.producerOf(input);
      if (copy != nullptr && copy->is("IpuCopy") && copy->outputs.size() == 1 && !seen[indexOf(copy->id)]) {
        seen[indexOf(copy->id)] = true;
        groups[{copy->ipu(), rankOf(graph, *copy), copy->section == Section::Update}].push_back(copy);
      }
    }
    for (auto& [key, copies] : groups) {
      if (copies.size() > 1) {
        std::ranges::sort(copies, {}, [&](const Op* copy) { return positions[indexOf(copy->id)]; });
        context.gate.apply("merge_copies/join", *copies.front(), [&] { joinCopies(graph, copies); });
      } else if (groups.size() > 1) {
        context.gate.refuse(
            *copies.front(),
            "{} stays apart from the other copies that {} reads: they leave another IPU, or at another time",
            copies.front()->name, graph[id].name);
      }
    }
  }
}

} // namespace graphspec::passes
