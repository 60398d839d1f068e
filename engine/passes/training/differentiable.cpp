#include "engine/passes/training/differentiable.hpp"

#include "engine/passes/training/statistics.hpp"

namespace graphspec::passes {

std::vector<TensorId> trainableWeights(const Graph& graph) {
  std::vector<TensorId> weights = graph.tensors(TensorKind::Weight);
  std::erase_if(weights,
                [&](TensorId id) { return !isFloat(graph[id].type.dtype) || isRunningStatistic(graph, id); });
  return weights;
}

LossDependence::LossDependence(const Graph& graph, TensorId loss) : links_(graph.tensorIdLimit()) {
  links_[indexOf(loss)] = Link::Smooth;
  const std::vector<OpId> list = graph.ops();
  for (size_t index = list.size(); index-- > 0;) {
    const Op& op = graph[list[index]];
    Link link = Link::None;
    for (const TensorId output : op.outputs) {
      link = std::max(link, std::min(links_[indexOf(output)],
                                     isFloat(graph[output].type.dtype) ? Link::Smooth : Link::Attached));
    }
    link = std::min(link, op.def->readsOnlyTypes ? Link::None
                          : op.is("Detach")      ? Link::Detached
                                                 : Link::Smooth);
    for (const TensorId input : op.inputs) {
      if (input != TensorId::None) {
        links_[indexOf(input)] = std::max(links_[indexOf(input)], link);
      }
    }
  }
}

} // namespace graphspec::passes
