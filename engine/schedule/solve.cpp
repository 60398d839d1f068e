#include "engine/schedule/searches.hpp"

#include <algorithm>

namespace graphspec::schedule {
namespace {

/// Each node's predecessors, with the one that needs the most memory beyond its result first.
/// The estimate treats the graph as a tree.
std::vector<std::vector<Node>> hungriestBranchesFirst(const Dag& dag, const Order& valid) {
  std::vector<int64_t> needs(dag.size());
  std::vector<int64_t> results(dag.size());
  std::vector<std::vector<Node>> branches(dag.size());
  for (const Node node : valid) {
    const Dag::Info& info = dag.nodes[node];
    branches[node] = info.predecessors;
    std::ranges::sort(branches[node], {},
                      [&](Node branch) { return std::pair(results[branch] - needs[branch], branch); });
    int64_t held = 0;
    for (const Node branch : branches[node]) {
      needs[node] = std::max(needs[node], held + needs[branch]);
      held += results[branch];
      // A node that allocates nothing passes on what it was given.
      results[node] = std::max(results[node], results[branch]);
    }
    needs[node] = std::max(needs[node], held + info.produced);
    results[node] = info.produced > 0 ? info.produced : results[node];
  }
  return branches;
}

/// Runs each node just before it is needed, finishing one branch before starting another.
Order depthFirstOrder(const Dag& dag, const Order& valid) {
  const std::vector<std::vector<Node>> branches = hungriestBranchesFirst(dag, valid);
  constexpr int64_t unseen = -1;
  std::vector<int64_t> ranks(dag.size(), unseen);
  std::vector<size_t> visited(dag.size());
  int64_t count = 0;
  for (const Node sink : valid) {
    for (std::vector<Node> path(dag.nodes[sink].successors.empty() ? 1 : 0, sink); !path.empty();) {
      const Node node = path.back();
      if (visited[node] == branches[node].size()) {
        ranks[node] = count++;
        path.pop_back();
      } else if (const Node branch = branches[node][visited[node]++]; ranks[branch] == unseen) {
        path.push_back(branch);
      }
    }
  }
  return listOrder(dag, [&](Node node) { return ranks[node]; });
}

/// Runs each node halfway between the earliest and the latest that its longest paths allow, so
/// that branches which feed each other advance together.
Order abreastOrder(const Dag& dag, const Order& valid) {
  std::vector<int64_t> depths(dag.size());
  std::vector<int64_t> heights(dag.size());
  for (size_t step = 0; step < valid.size(); ++step) {
    const Node early = valid[step];
    for (const Node before : dag.nodes[early].predecessors) {
      depths[early] = std::max(depths[early], depths[before] + 1);
    }
    const Node late = valid[valid.size() - 1 - step];
    for (const Node after : dag.nodes[late].successors) {
      heights[late] = std::max(heights[late], heights[after] + 1);
    }
  }
  return listOrder(dag, [&](Node node) { return depths[node] - heights[node]; });
}

/// On a large graph, moves of single nodes do not make up for twice the peak.
bool isHopeless(const Dag& dag, const Order& order, const Order& rival) {
  if (dag.size() <= smallGraph) {
    return false;
  }
  Cost limit = costOf(dag, rival);
  limit.peak *= 2;
  return costOf(dag, order) > limit;
}

/// `rival` wins a tie.
Order betterOf(const Dag& dag, Order rival, const Order& start) {
  if (isHopeless(dag, start, rival)) {
    return rival;
  }
  Order improved = improveByMoves(dag, start);
  return costOf(dag, improved) < costOf(dag, rival) ? improved : rival;
}

Order findPlainOrder(const Dag& dag, const Order& source) {
  const Order depthFirst = depthFirstOrder(dag, source);
  if (depthFirst == source || isHopeless(dag, source, depthFirst)) {
    return improveByMoves(dag, depthFirst);
  }
  return betterOf(dag, improveByMoves(dag, source), depthFirst);
}

} // namespace

Order solve(const Problem& problem) {
  const Dag dag(problem);
  if (std::optional<Order> best = searchExhaustively(dag)) {
    return std::move(*best);
  }
  const Order source = listOrder(dag, [](Node node) { return node; });
  Order plain = findPlainOrder(dag, source);
  if (plain.empty() || hasLeastPeak(dag, plain)) {
    return plain;
  }
  // What this finds is far from source order, so only a lower peak justifies it.
  const Order lower = lowerPeak(dag, betterOf(dag, plain, abreastOrder(dag, source)));
  return costOf(dag, lower).peak < costOf(dag, plain).peak ? improveByMoves(dag, lower) : plain;
}

} // namespace graphspec::schedule
