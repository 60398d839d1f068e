#include "engine/schedule/timeline.hpp"

namespace graphspec::schedule {

Timeline::Timeline(const Dag& dag, const Order& order)
    : dag_(dag), order_(order.size()), steps_(order.size()), lastUses_(dag.buffers.size()),
      before_(order.size() + 1), live_(order.size()) {
  rearrange(0, order);
  const auto classOf = [&](Step step) {
    return std::pair(dag.nodes[order[step]].tier, dag.nodes[order[step]].urgency);
  };
  for (Step step = 0; step <= size(); ++step) {
    if (step == 0 || step == size() || classOf(step) != classOf(step - 1)) {
      fences_.push_back(step);
    }
  }
}

Steps Timeline::freeRange(Step step) const {
  const auto end = std::ranges::upper_bound(fences_, step);
  return {*std::prev(end), *end};
}

void Timeline::rearrange(Step first, std::span<const Node> nodes) {
  const Step end = first + std::ssize(nodes);
  for (Step step = first; step < end; ++step) {
    const Node node = order_[step] = nodes[step - first];
    steps_[node] = step;
    for (const size_t buffer : dag_.nodes[node].uses) {
      lastUses_[buffer] = lastUses_[buffer] < end ? step : lastUses_[buffer];
    }
  }
  for (Step step = first; step < end; ++step) {
    const Dag::Info& info = dag_.nodes[order_[step]];
    int64_t after = before_[step] + info.kept;
    for (const size_t buffer : info.uses) {
      after -= lastUses_[buffer] == step ? dag_.buffers[buffer].bytes : 0;
    }
    live_[step] = before_[step] + info.produced;
    before_[step + 1] = after;
  }
}

Cost costOf(const Dag& dag, const Order& order) {
  const Timeline timeline(dag, order);
  Cost cost;
  for (Step step = 0; step < timeline.size(); ++step) {
    cost.lateness += dag.nodes[order[step]].urgency * step;
    cost.peak = std::max(cost.peak, timeline.live(step));
    cost.sum += timeline.live(step);
  }
  return cost;
}

} // namespace graphspec::schedule
