#include "engine/schedule/dag.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

namespace graphspec::schedule {
namespace {

/// Priorities act only within a rank.
void assignTiers(Dag& dag, const std::vector<double>& priorities,
                 const std::function<int64_t(Node)>& rankOf) {
  if (std::ranges::all_of(priorities, [](double priority) { return priority == 0; })) {
    return;
  }
  const Order order = listOrder(dag, [](Node node) { return node; });
  std::vector<double> levels = priorities;
  levels.push_back(0);
  std::ranges::sort(levels);
  levels.erase(std::ranges::unique(levels).begin(), levels.end());
  for (const Node node : order) {
    Dag::Info& info = dag.nodes[node];
    info.tier = info.urgency =
        std::ranges::lower_bound(levels, priorities[node]) - std::ranges::lower_bound(levels, 0.0);
    for (const Node before : info.predecessors) {
      if (info.urgency <= 0 && dag.nodes[before].tier < 0 && rankOf(before) == rankOf(node)) {
        info.tier = std::min(info.tier, dag.nodes[before].tier);
      }
    }
  }
  for (size_t step = order.size(); step-- > 0;) {
    Dag::Info& info = dag.nodes[order[step]];
    for (const Node after : info.successors) {
      info.tier =
          rankOf(after) == rankOf(order[step]) ? std::max(info.tier, dag.nodes[after].tier) : info.tier;
    }
  }
}

} // namespace

Dag::Dag(const Problem& problem) : nodes(problem.predecessors.size()), buffers(problem.buffers) {
  for (Node node = 0; node < size(); ++node) {
    for (const Node before : problem.predecessors[node]) {
      std::vector<Node>& successors = nodes[before].successors;
      if (successors.empty() || successors.back() != node) {
        successors.push_back(node);
        nodes[node].predecessors.push_back(before);
      }
    }
  }
  for (size_t index = 0; index < buffers.size(); ++index) {
    const Buffer& buffer = buffers[index];
    nodes[buffer.producer].produced += buffer.bytes;
    nodes[buffer.producer].kept += buffer.users.empty() ? 0 : buffer.bytes;
    for (const Node user : buffer.users) {
      nodes[user].uses.push_back(index);
    }
  }
  const auto rankOf = [&](Node node) { return problem.ranks.empty() ? 0 : problem.ranks[node]; };
  assignTiers(*this, problem.priorities, rankOf);
  for (Node node = 0; node < size(); ++node) {
    // Priorities span fewer tiers than this, so ranks outweigh them.
    nodes[node].tier -= rankOf(node) * (2 * int64_t{size()} + 1);
  }
}

Order listOrder(const Dag& dag, const std::function<int64_t(Node)>& rank) {
  using Entry = std::tuple<int64_t, int64_t, int64_t, Node>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  const auto release = [&](Node node) {
    ready.emplace(-dag.nodes[node].tier, -dag.nodes[node].urgency, rank(node), node);
  };
  std::vector<size_t> waiting(dag.size());
  for (Node node = 0; node < dag.size(); ++node) {
    waiting[node] = dag.nodes[node].predecessors.size();
    if (waiting[node] == 0) {
      release(node);
    }
  }
  Order order;
  order.reserve(dag.size());
  while (!ready.empty()) {
    order.push_back(std::get<Node>(ready.top()));
    ready.pop();
    for (const Node next : dag.nodes[order.back()].successors) {
      if (--waiting[next] == 0) {
        release(next);
      }
    }
  }
  return order;
}

} // namespace graphspec::schedule
