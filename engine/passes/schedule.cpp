#include "engine/analysis/liveness.hpp"
#include "engine/analysis/order.hpp"
#include "engine/analysis/placement.hpp"
#include "engine/passes/passes.hpp"
#include "engine/schedule/problem.hpp"

#include <ranges>

namespace graphspec::passes {

void scheduleOps(PassContext& context) {
  Graph& graph = context.graph;
  const std::vector<OpId> list = graph.ops();
  const std::vector<size_t> positions = positionsIn(graph, list);
  const auto nodeOf = [&](OpId id) { return static_cast<schedule::Node>(positions[indexOf(id)]); };

  schedule::Problem problem;
  for (const OpId id : list) {
    std::vector<schedule::Node>& predecessors = problem.predecessors.emplace_back();
    forEachPredecessor(graph, graph[id], [&](OpId first) { predecessors.push_back(nodeOf(first)); });
    problem.priorities.push_back(graph[id].annotations.priority);
    problem.ranks.push_back(rankOf(graph, graph[id]));
  }
  for (const Storage& storage : findStorage(graph)) {
    schedule::Buffer& buffer =
        problem.buffers.emplace_back(storage.bytes, nodeOf(graph[storage.tensor].producer));
    buffer.users.append_range(storage.users | std::views::transform(nodeOf));
  }

  std::vector<OpId> order;
  order.reserve(list.size());
  for (const schedule::Node node : schedule::solve(problem)) {
    order.push_back(list[node]);
  }
  if (order != list) {
    graph.reorder(order);
  }
}

} // namespace graphspec::passes
