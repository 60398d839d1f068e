#include "engine/schedule/searches.hpp"

#include <algorithm>

namespace graphspec::schedule {
namespace {

/// A move spans at most this many steps.
constexpr Step maxReach = smallGraph;
/// Unless the graph is small, each node is tried this often.
constexpr int maxRounds = 8;
/// Nor does a round start once nodes have slid past this many others.
constexpr int64_t maxSlidSteps = 16'000'000;

class MoveSearch {
public:
  MoveSearch(const Dag& dag, const Order& start)
      : dag_(dag), timeline_(dag, start), neighbourOf_(start.size(), dag.size()) {
    findPeak();
  }

  [[nodiscard]] const Order& order() const { return timeline_.order(); }
  [[nodiscard]] int64_t slidSteps() const { return slidSteps_; }

  bool round() {
    bool moved = false;
    for (const Node node : Order(order())) {
      prepare(node);
      Move best{.cost = {.peak = peak_}, .to = timeline_.stepOf(node)};
      sweep(node, +1, best);
      sweep(node, -1, best);
      if (best.to != timeline_.stepOf(node)) {
        apply(node, best.to);
        moved = true;
      }
    }
    return moved;
  }

private:
  struct Move {
    /// The peak is absolute, and the other parts are changes.
    Cost cost;
    Step to;
  };
  /// A buffer that the moving node uses, and the step of its last other user or its producer.
  struct Held {
    Step until;
    int64_t bytes;
  };

  [[nodiscard]] int64_t live(Step step) const { return timeline_.live(step); }

  void findPeak() {
    peak_ = 0;
    countSteps(0, timeline_.size() - 1, +1);
  }

  void countSteps(Step first, Step last, int sign) {
    for (Step step = first; step <= last; ++step) {
      if (live(step) > peak_) {
        peak_ = live(step);
        peakSteps_ = 0;
      }
      peakSteps_ += live(step) == peak_ ? sign : 0;
    }
  }

  void prepare(Node node) {
    const Dag::Info& info = dag_.nodes[node];
    for (const auto* neighbours : {&info.predecessors, &info.successors}) {
      for (const Node neighbour : *neighbours) {
        neighbourOf_[neighbour] = node;
      }
    }
    held_.clear();
    for (const size_t index : info.uses) {
      const Buffer& buffer = dag_.buffers[index];
      Step until = timeline_.stepOf(buffer.producer);
      // A user beyond the node's reach settles the matter, and the last-listed likely is one.
      for (auto user = buffer.users.rbegin();
           user != buffer.users.rend() && until <= timeline_.stepOf(node) + maxReach; ++user) {
        until = *user == node ? until : std::max(until, timeline_.stepOf(*user));
      }
      held_.push_back({.until = until, .bytes = buffer.bytes});
    }
  }

  /// What running `node` adds to the live bytes, once all other nodes up to `step` have run.
  [[nodiscard]] int64_t effect(Node node, Step step) const {
    int64_t bytes = dag_.nodes[node].kept;
    for (const Held& held : held_) {
      bytes -= held.until <= step ? held.bytes : 0;
    }
    return bytes;
  }

  /// Slides `node` past one neighbour after another, and keeps the best place in `best`.
  void sweep(Node node, int direction, Move& best) {
    const Dag::Info& info = dag_.nodes[node];
    const Step from = timeline_.stepOf(node);
    Cost passed{.sum = -live(from)};
    int64_t peakStepsPassed = live(from) == peak_ ? 1 : 0;
    for (Step to = from + direction; to >= 0 && to < timeline_.size() && std::abs(to - from) <= maxReach;
         to += direction) {
      const Dag::Info& other = dag_.nodes[timeline_[to]];
      if (neighbourOf_[timeline_[to]] == node || other.tier != info.tier) {
        return;
      }
      ++slidSteps_;
      const int64_t otherLive = live(to) - direction * effect(node, to - 1);
      passed.lateness += direction * (info.urgency - other.urgency);
      passed.peak = std::max(passed.peak, otherLive);
      passed.sum += otherLive - live(to);
      peakStepsPassed += live(to) == peak_ ? 1 : 0;

      const int64_t ownLive = info.produced + (direction > 0 ? timeline_.before(to + 1) - effect(node, to)
                                                             : timeline_.before(to));
      // The peak can fall only if the move spans every step at the peak. By how much depends on
      // the steps outside, so all such moves count alike.
      const int64_t floor = peakStepsPassed == peakSteps_ ? peak_ - 1 : peak_;
      const Cost cost{.lateness = passed.lateness,
                      .peak = std::max({passed.peak, ownLive, floor}),
                      .sum = passed.sum + ownLive};
      const bool restoresSourceOrder =
          direction > 0 ? timeline_[from + 1] < node && (best.to == from || timeline_[to] < node)
                        : node < timeline_[to];
      if (cost < best.cost || (cost == best.cost && restoresSourceOrder)) {
        best = {.cost = cost, .to = to};
      }
    }
  }

  void apply(Node node, Step to) {
    const Step from = timeline_.stepOf(node);
    const auto [first, last] = std::minmax(from, to);
    countSteps(first, last, -1);
    moved_.assign(order().begin() + first, order().begin() + last + 1);
    std::ranges::rotate(moved_, from < to ? moved_.begin() + 1 : moved_.end() - 1);
    timeline_.rearrange(first, moved_);
    countSteps(first, last, +1);
    if (peakSteps_ == 0) {
      findPeak();
    }
  }

  const Dag& dag_;
  Timeline timeline_;
  int64_t peak_ = 0;
  int64_t peakSteps_ = 0;
  /// Marks the nodes that the moving one cannot pass.
  std::vector<Node> neighbourOf_;
  std::vector<Held> held_;
  Order moved_;
  int64_t slidSteps_ = 0;
};

} // namespace

Order improveByMoves(const Dag& dag, const Order& start) {
  MoveSearch search(dag, start);
  int rounds = 0;
  while (search.round() &&
         (dag.size() <= smallGraph || (++rounds < maxRounds && search.slidSteps() < maxSlidSteps))) {
  }
  return search.order();
}

} // namespace graphspec::schedule
