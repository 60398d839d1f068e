#include "engine/analysis/order.hpp"

#include "engine/ir/op_context.hpp"

#include <queue>

namespace graphspec {
namespace {

std::vector<std::vector<OpId>> successorsOf(const Graph& graph, std::span<const OpId> ops) {
  std::vector<std::vector<OpId>> successors(graph.opIdLimit());
  for (const OpId id : ops) {
    forEachPredecessor(graph, graph[id], [&](OpId first) { successors[indexOf(first)].push_back(id); });
  }
  return successors;
}

} // namespace

std::vector<size_t> positionsIn(const Graph& graph, std::span<const OpId> order) {
  std::vector<size_t> positions(graph.opIdLimit());
  for (size_t position = 0; position < order.size(); ++position) {
    positions[indexOf(order[position])] = position;
  }
  return positions;
}

std::vector<OpId> executionOrder(const Graph& graph) {
  std::vector<OpId> list = graph.ops();
  const std::vector<size_t> positions = positionsIn(graph, list);
  const auto followsItsConstraints = [&](OpId id) {
    return std::ranges::all_of(
        graph[id].after, [&](OpId first) { return positions[indexOf(first)] < positions[indexOf(id)]; });
  };
  if (std::ranges::all_of(list, followsItsConstraints)) {
    return list;
  }

  const std::vector<std::vector<OpId>> successors = successorsOf(graph, list);
  std::vector<size_t> waiting(list.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t position = 0; position < list.size(); ++position) {
    forEachPredecessor(graph, graph[list[position]], [&](OpId) { ++waiting[position]; });
    if (waiting[position] == 0) {
      ready.push(position);
    }
  }
  std::vector<OpId> order;
  while (!ready.empty()) {
    order.push_back(list[ready.top()]);
    ready.pop();
    for (const OpId next : successors[indexOf(order.back())]) {
      if (--waiting[positions[indexOf(next)]] == 0) {
        ready.push(positions[indexOf(next)]);
      }
    }
  }
  if (const auto stuck = std::ranges::find_if(waiting, std::identity{}); stuck != waiting.end()) {
    failInternally("ordering constraints form a cycle ahead of {}",
                   describe(graph[list[static_cast<size_t>(stuck - waiting.begin())]]));
  }
  return order;
}

Dependencies::Dependencies(const Graph& graph)
    : order_(executionOrder(graph)), positions_(positionsIn(graph, order_)),
      successors_(successorsOf(graph, order_)), marks_(graph.opIdLimit()) {}

bool Dependencies::tryAdd(std::span<const OpId> firsts, OpId second) {
  const size_t from = positions_[indexOf(second)];
  size_t to = from;
  for (const OpId first : firsts) {
    to = std::max(to, positions_[indexOf(first)]);
    marks_[indexOf(first)] = Mark::Wanted;
  }

  bool acyclic = true;
  std::vector reached{second};
  marks_[indexOf(second)] = Mark::Reached;
  for (size_t next = 0; acyclic && to > from && next < reached.size(); ++next) {
    for (const OpId successor : successors_[indexOf(reached[next])]) {
      Mark& mark = marks_[indexOf(successor)];
      acyclic = acyclic && mark != Mark::Wanted;
      if (mark == Mark::None && positions_[indexOf(successor)] < to) {
        mark = Mark::Reached;
        reached.push_back(successor);
      }
    }
  }

  if (acyclic) {
    // What depends on `second` moves with it, to behind the last of `firsts`.
    std::ranges::stable_partition(std::span(order_).subspan(from, to - from + 1),
                                  [&](OpId id) { return marks_[indexOf(id)] != Mark::Reached; });
    for (size_t position = from; position <= to; ++position) {
      positions_[indexOf(order_[position])] = position;
    }
    for (const OpId first : firsts) {
      successors_[indexOf(first)].push_back(second);
    }
  }
  reached.append_range(firsts);
  for (const OpId id : reached) {
    marks_[indexOf(id)] = Mark::None;
  }
  return acyclic;
}

void Dependencies::undo(std::span<const OpId> firsts) {
  for (const OpId first : firsts) {
    successors_[indexOf(first)].pop_back();
  }
}

} // namespace graphspec
