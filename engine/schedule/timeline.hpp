#pragma once

#include "engine/schedule/dag.hpp"

#include <algorithm>
#include <compare>
#include <span>
#include <utility>

namespace graphspec::schedule {

using Step = ptrdiff_t;

/// From `first` up to, but not including, `end`.
struct Steps {
  Step first = 0;
  Step end = 0;

  [[nodiscard]] bool contains(Step step) const { return first <= step && step < end; }
  [[nodiscard]] Step size() const { return end - first; }
};

/// Lower is better.
struct Cost {
  int64_t lateness = 0;
  int64_t peak = 0;
  /// Wide, since it can pass 2^63 on large graphs of large tensors.
  __int128 sum = 0;
  auto operator<=>(const Cost&) const = default;
};

/// An order and its live bytes, which stay right as parts of it are rearranged.
class Timeline {
public:
  Timeline(const Dag& dag, const Order& order);

  [[nodiscard]] const Order& order() const { return order_; }
  [[nodiscard]] Step size() const { return std::ssize(order_); }
  [[nodiscard]] Node operator[](Step step) const { return order_[step]; }
  [[nodiscard]] Order nodesAt(Steps steps) const {
    return {order_.begin() + steps.first, order_.begin() + steps.end};
  }
  [[nodiscard]] Step stepOf(Node node) const { return steps_[node]; }
  [[nodiscard]] Step lastUse(size_t buffer) const { return lastUses_[buffer]; }

  /// The bytes that are live as this step starts, and while it runs. The first takes `size()` too.
  [[nodiscard]] int64_t before(Step step) const { return before_[step]; }
  [[nodiscard]] int64_t live(Step step) const { return live_[step]; }
  /// The first of the highest.
  [[nodiscard]] Step peakStep() const { return std::ranges::max_element(live_) - live_.begin(); }

  /// The run of steps around this one in which priorities let nodes change places.
  [[nodiscard]] Steps freeRange(Step step) const;

  /// Puts `nodes`, which are those of as many steps from `first` on, in their new order.
  void rearrange(Step first, std::span<const Node> nodes);

private:
  const Dag& dag_;
  Order order_;
  std::vector<Step> steps_;
  std::vector<Step> lastUses_;
  std::vector<int64_t> before_;
  std::vector<int64_t> live_;
  /// Where each free range starts, and the last ends.
  std::vector<Step> fences_;
};

[[nodiscard]] Cost costOf(const Dag& dag, const Order& order);

} // namespace graphspec::schedule
