#include "engine/passes/outline/repeats.hpp"
#include "engine/passes/passes.hpp"

#include <ranges>

namespace graphspec::passes {
namespace {

/// A copy of the run from `start`. Its ops keep their names, and run wherever a Call of them does.
Subgraph makeBody(const Graph& graph, const OpSequence& ops, size_t start, size_t length,
                  const Boundary& boundary) {
  auto body = std::make_shared<Graph>(graph.registry());
  body->beginPass("outline");
  std::unordered_map<TensorId, TensorId> inside{{TensorId::None, TensorId::None}};
  for (const auto [offset, index] : boundary.parameters) {
    const Tensor& tensor = graph[ops[start + offset].inputs[index]];
    inside[tensor.id] = body->addInput(tensor.name, tensor.type);
  }
  for (const auto [offset, index] : boundary.constants) {
    const Tensor& tensor = graph[ops[start + offset].inputs[index]];
    inside[tensor.id] = body->addValue(tensor.name, TensorKind::Constant, tensor.value);
  }
  for (size_t offset = 0; offset < length; ++offset) {
    const Op& op = ops[start + offset];
    OpRequest request{.name = op.name,
                      .def = op.def,
                      .attributes = op.attributes,
                      .annotations = op.annotations,
                      .section = op.section};
    request.annotations.placement = {};
    request.inputs.append_range(op.inputs |
                                std::views::transform([&](TensorId id) { return inside.at(id); }));
    request.outputs.append_range(op.outputs |
                                 std::views::transform([&](TensorId id) { return graph[id].name; }));
    const Op& copy = (*body)[body->addOp(std::move(request))];
    for (size_t index = 0; index < op.outputs.size(); ++index) {
      inside[op.outputs[index]] = copy.outputs[index];
    }
  }
  for (const auto [offset, index] : boundary.results) {
    body->anchor(inside.at(ops[start + offset].outputs[index]));
  }
  return body;
}

/// The results of the run keep their names.
void replaceWithCall(Graph& graph, const OpSequence& ops, size_t start, size_t length,
                     const Boundary& boundary, const Subgraph& body) {
  const Op& first = ops[start];
  OpRequest request{.name = graph.freshName(first.name + "/Call"),
                    .def = &graph.registry().get("Call"),
                    .attributes = {{"body", body}},
                    .annotations = {.priority = first.annotations.priority, .placement = first.placement()},
                    .section = first.section};
  for (const auto [offset, index] : boundary.parameters) {
    request.inputs.push_back(ops[start + offset].inputs[index]);
  }
  for (size_t index = 0; index < boundary.results.size(); ++index) {
    request.outputs.push_back(graph.freshName(fmt::format("{}/Output{}.", request.name, index)));
  }
  const Op& call = graph[graph.addOp(std::move(request), first.id)];
  size_t unplaced = boundary.results.size();
  for (size_t offset = length; offset-- > 0;) {
    const Op& op = ops[start + offset];
    std::vector<TensorId> results(op.outputs.size(), TensorId::None);
    for (; unplaced > 0 && boundary.results[unplaced - 1].offset == offset; --unplaced) {
      results[boundary.results[unplaced - 1].index] = call.outputs[unplaced - 1];
    }
    graph.replaceOp(op.id, results);
  }
}

void explainLeftovers(const Gate& gate, const OpSequence& ops, std::span<const Repeat> repeats) {
  std::vector<bool> taken(ops.size());
  for (const Repeat& repeat : repeats) {
    for (const uint32_t start : repeat.starts) {
      std::fill_n(taken.begin() + start, repeat.length, true);
    }
  }
  for (size_t position = 0; position < ops.size(); ++position) {
    if (!taken[position]) {
      gate.refuse(ops[position], "{} is not outlined: {}", ops[position].name,
                  ops.staysBecause(position).value_or(
                      "no run of ops around it repeats enough for Calls to leave fewer ops"));
    }
  }
}

} // namespace

void outlineRepeats(PassContext& context) {
  Graph& graph = context.graph;
  const OpSequence ops(graph);
  const std::vector<Repeat> repeats = chooseRepeats(ops);
  if (context.gate.wantsRemarks() && context.options().outline) {
    explainLeftovers(context.gate, ops, repeats);
  }
  // The sequence describes the graph only as it was.
  std::vector<std::pair<Boundary, Subgraph>> bodies;
  for (const Repeat& repeat : repeats) {
    Boundary boundary = boundaryOf(ops, repeat);
    Subgraph body = makeBody(graph, ops, repeat.starts[0], repeat.length, boundary);
    bodies.emplace_back(std::move(boundary), std::move(body));
  }
  for (size_t index = 0; index < repeats.size(); ++index) {
    context.gate.apply("outline/call", ops[repeats[index].starts[0]], [&] {
      for (const size_t start : repeats[index].starts) {
        replaceWithCall(graph, ops, start, repeats[index].length, bodies[index].first, bodies[index].second);
      }
    });
  }
}

} // namespace graphspec::passes
