#include "engine/ir/subgraph.hpp"

#include <unordered_set>

namespace graphspec {
namespace {

std::vector<TensorType> typesIn(const Graph& graph, std::span<const TensorId> ids) {
  std::vector<TensorType> types;
  types.reserve(ids.size());
  for (const TensorId id : ids) {
    types.push_back(graph[id].type);
  }
  return types;
}

} // namespace

std::vector<std::pair<std::string, Subgraph>> subgraphsOf(const Op& op) {
  std::vector<std::pair<std::string, Subgraph>> result;
  for (const auto& [name, value] : op.attributes) {
    if (const auto* body = std::get_if<Subgraph>(&value)) {
      result.emplace_back(name, *body);
    }
  }
  return result;
}

std::vector<const Graph*> withSubgraphs(const Graph& graph) {
  std::vector<const Graph*> graphs{&graph};
  std::unordered_set<const Graph*> seen;
  for (size_t next = 0; next < graphs.size(); ++next) {
    if (!graphs[next]->mayHaveSubgraphs()) {
      continue;
    }
    for (const OpId id : graphs[next]->ops()) {
      for (const auto& [name, body] : subgraphsOf((*graphs[next])[id])) {
        if (seen.insert(body.get()).second) {
          graphs.push_back(body.get());
        }
      }
    }
  }
  return graphs;
}

std::vector<TensorType> parameterTypes(const Graph& graph) {
  return typesIn(graph, graph.tensors(TensorKind::Input));
}

std::vector<TensorType> resultTypes(const Graph& graph) { return typesIn(graph, graph.anchors()); }

bool isRandom(const Op& op) {
  return op.def->random || std::ranges::any_of(subgraphsOf(op), [](const auto& entry) {
           const Graph& body = *entry.second;
           return std::ranges::any_of(body.ops(), [&](OpId id) { return isRandom(body[id]); });
         });
}

bool isDynamic(const Graph& graph, const Op& op) {
  const auto dynamic = [&](TensorId id) { return id != TensorId::None && graph[id].type.isDynamic(); };
  return std::ranges::any_of(op.outputs, dynamic) || std::ranges::any_of(op.inputs, dynamic);
}

bool isSpecializedFor(const Tensor& input, const Array& value) {
  return input.value ? input.value == value : input.type.isDynamic() || input.type == value.type();
}

std::vector<TensorId> inlineGraph(Graph& graph, const Subgraph& body, std::span<const TensorId> arguments,
                                  OpId before) {
  graph.keepAlive(body);
  std::vector<TensorId> copies(body->tensorIdLimit(), TensorId::None);
  const auto copiesOf = [&](std::vector<TensorId> ids) {
    for (TensorId& id : ids) {
      id = id == TensorId::None ? id : copies[indexOf(id)];
    }
    return ids;
  };
  size_t parameters = 0;
  for (const TensorId id : body->tensors()) {
    const Tensor& tensor = (*body)[id];
    if (tensor.kind == TensorKind::Input) {
      copies[indexOf(id)] = arguments[parameters++];
    } else if (tensor.kind == TensorKind::Constant && !tensor.isUnused()) {
      copies[indexOf(id)] = graph.addValue(graph.freshName(tensor.name), tensor.kind, tensor.value);
    }
  }
  for (const OpId id : body->ops()) {
    const Op& op = (*body)[id];
    // A random op's numbers depend on its name, which a tensor may share.
    const bool keepsName = op.def->random && graph.findOp(op.name) == OpId::None;
    OpRequest request{.name = keepsName ? op.name : graph.freshName(op.name),
                      .def = op.def,
                      .inputs = copiesOf(op.inputs),
                      .attributes = op.attributes,
                      .outputs = Strings(op.outputs.size()),
                      .annotations = op.annotations,
                      .section = op.section};
    for (size_t index = 0; index < op.outputs.size(); ++index) {
      const std::string& name = (*body)[op.outputs[index]].name;
      request.outputs[index] = name == op.name && !keepsName ? request.name : graph.freshName(name);
    }
    const Op& copy = graph[graph.addOp(std::move(request), before)];
    for (size_t index = 0; index < op.outputs.size(); ++index) {
      copies[indexOf(op.outputs[index])] = copy.outputs[index];
    }
  }
  return copiesOf(body->anchors());
}

} // namespace graphspec
