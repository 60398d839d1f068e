#include "engine/passes/placement/weight_views.hpp"

#include "engine/analysis/placement.hpp"
#include "engine/passes/placement/placement.hpp"

namespace graphspec::passes {

void localiseWeightViews(Graph& graph) {
  const std::vector<OpId> list = graph.ops();
  std::vector<bool> viewsWeight(graph.tensorIdLimit());
  std::map<std::pair<TensorId, int64_t>, TensorId> clones;
  const auto localise = [&](TensorId id, const Op& reader) {
    std::vector<const Op*> chain;
    const int64_t rank = rankOf(graph, reader);
    for (; viewsWeight[indexOf(id)] && rankOf(graph, *graph.producerOf(id)) < rank &&
           !clones.contains({id, rank});
         id = chain.back()->inputs[0]) {
      chain.push_back(graph.producerOf(id));
    }
    id = clones.contains({id, rank}) ? clones[{id, rank}] : id;
    for (; !chain.empty(); chain.pop_back()) {
      const Op& view = *chain.back();
      Annotations annotations = view.annotations;
      annotations.placement = reader.placement();
      id = clones[{view.outputs[0], rank}] =
          Builder(graph, view.name, annotations, sectionBeside(reader), reader.id)
              .addAs("Again", view.def->name, {id}, view.attributes);
    }
    viewsWeight.resize(graph.tensorIdLimit());
    return id;
  };
  for (const OpId id : list) {
    const Op& op = graph[id];
    const auto isLocalView = [&](TensorId input) {
      return input != TensorId::None && viewsWeight[indexOf(input)];
    };
    if (op.def->isView() && op.inputs.size() == 1 && op.outputs.size() == 1) {
      const TensorId input = op.inputs[0];
      viewsWeight[indexOf(op.outputs[0])] = graph[input].kind == TensorKind::Weight || isLocalView(input);
    }
    for (size_t index = 0; index < op.inputs.size() && op.section != Section::Update && !op.is("IpuCopy");
         ++index) {
      if (isLocalView(op.inputs[index])) {
        if (const TensorId local = localise(op.inputs[index], op); local != op.inputs[index]) {
          graph.setInput(id, index, local);
        }
      }
    }
  }
}

} // namespace graphspec::passes
