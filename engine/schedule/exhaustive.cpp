#include "engine/schedule/searches.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <unordered_map>

// The bytes live between two steps depend only on which nodes have run, so an order is a path
// through those sets. Each goal in turn keeps only the steps that lie on a best path.
#include <ranges>

namespace graphspec::schedule {
namespace {

using NodeSet = uint64_t;

constexpr size_t maxStates = 2048;

constexpr NodeSet only(Node node) { return NodeSet{1} << node; }

NodeSet setOf(const std::vector<Node>& nodes) {
  NodeSet set = 0;
  for (const Node node : nodes) {
    set |= only(node);
  }
  return set;
}

struct Transition {
  size_t from;
  size_t to;
  Node node;
  int64_t lateness;
  int64_t live;
};

/// For each node, those that must have run before it.
std::vector<NodeSet> prerequisites(const Dag& dag) {
  std::vector<NodeSet> needs(dag.size());
  for (Node node = 0; node < dag.size(); ++node) {
    needs[node] = setOf(dag.nodes[node].predecessors);
    for (Node other = 0; other < dag.size(); ++other) {
      needs[node] |= dag.nodes[other].tier > dag.nodes[node].tier ? only(other) : 0;
    }
  }
  return needs;
}

/// Every possible step, sorted by the state that it leaves and then by node. State 0 is the start,
/// and steps lead to higher states.
std::optional<std::vector<Transition>> enumerateSteps(const Dag& dag) {
  const std::vector<NodeSet> needs = prerequisites(dag);
  const auto users = dag.buffers | std::views::transform(&Buffer::users) | std::views::transform(setOf) |
                     std::ranges::to<std::vector>();

  std::vector<std::pair<NodeSet, int64_t>> states{{0, 0}};
  std::unordered_map<NodeSet, size_t> indices;
  std::vector<Transition> steps;
  for (size_t state = 0; state < states.size(); ++state) {
    if (states.size() > maxStates) {
      return std::nullopt;
    }
    const auto [done, live] = states[state];
    for (Node node = 0; node < dag.size(); ++node) {
      if ((done & only(node)) != 0 || (needs[node] & ~done) != 0) {
        continue;
      }
      const Dag::Info& info = dag.nodes[node];
      const auto [entry, isNew] = indices.try_emplace(done | only(node), states.size());
      if (isNew) {
        int64_t after = live + info.kept;
        for (const size_t buffer : info.uses) {
          after -= (users[buffer] & ~entry->first) == 0 ? dag.buffers[buffer].bytes : 0;
        }
        states.emplace_back(entry->first, after);
      }
      steps.push_back({state, entry->second, node, info.urgency * std::popcount(done), live + info.produced});
    }
  }
  return steps;
}

constexpr int64_t unreachable = std::numeric_limits<int64_t>::max();

/// For each state, the best cost of going on to the end.
template <typename Combine>
std::vector<int64_t> costsToEnd(const std::vector<Transition>& steps, size_t end, const Combine& combine) {
  std::vector<int64_t> costs(end + 1, unreachable);
  costs[end] = 0;
  for (size_t index = steps.size(); index-- > 0;) {
    if (const Transition& step = steps[index]; costs[step.to] != unreachable) {
      costs[step.from] = std::min(costs[step.from], combine(step, costs[step.to]));
    }
  }
  return costs;
}

void keepLowestTotal(std::vector<Transition>& steps, size_t end, int64_t Transition::* part) {
  const auto costs =
      costsToEnd(steps, end, [&](const Transition& step, int64_t rest) { return step.*part + rest; });
  std::erase_if(steps, [&](const Transition& step) {
    return costs[step.to] == unreachable || costs[step.from] != step.*part + costs[step.to];
  });
}

} // namespace

std::optional<Order> searchExhaustively(const Dag& dag) {
  auto steps = dag.size() <= std::numeric_limits<NodeSet>::digits ? enumerateSteps(dag) : std::nullopt;
  if (!steps || steps->empty()) {
    return std::nullopt;
  }
  const size_t end = steps->back().to;
  keepLowestTotal(*steps, end, &Transition::lateness);
  const int64_t peak = costsToEnd(
      *steps, end, [](const Transition& step, int64_t rest) { return std::max(step.live, rest); })[0];
  std::erase_if(*steps, [&](const Transition& step) { return step.live > peak; });
  keepLowestTotal(*steps, end, &Transition::live);

  Order order;
  size_t state = 0;
  for (const Transition& step : *steps) {
    if (step.from == state) {
      order.push_back(step.node);
      state = step.to;
    }
  }
  return order;
}

} // namespace graphspec::schedule
