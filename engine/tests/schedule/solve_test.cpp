#include "engine/schedule/problem.hpp"
#include "engine/tests/dice.hpp"

#include <catch2/catch_test_macros.hpp>

#include <ranges>
#include <unordered_set>

namespace graphspec::test {
namespace {

using namespace schedule;

Problem randomProblem(Dice& dice, Node size) {
  Problem problem{.predecessors = std::vector<std::vector<Node>>(size),
                  .priorities = std::vector<double>(size)};
  for (Node node = 0; node < size; ++node) {
    Buffer buffer{.bytes = dice.between(0, 9), .producer = node};
    for (Node user = node + 1; user < size; ++user) {
      if (dice.chance(2.0 / size)) {
        buffer.users.push_back(user);
        problem.predecessors[user].push_back(node);
      }
    }
    problem.buffers.push_back(buffer);
  }
  return problem;
}

/// The peak, the sum, and the order itself; lower is better. Unset for an invalid order.
std::optional<std::tuple<int64_t, int64_t, Order>> score(const Problem& problem, const Order& order) {
  std::vector<size_t> steps(order.size());
  for (size_t step = 0; step < order.size(); ++step) {
    steps[order[step]] = step;
  }
  Ints live(order.size());
  for (const Buffer& buffer : problem.buffers) {
    size_t last = steps[buffer.producer];
    for (const Node user : buffer.users) {
      if (steps[user] < steps[buffer.producer]) {
        return std::nullopt;
      }
      last = std::max(last, steps[user]);
    }
    for (size_t step = steps[buffer.producer]; step <= last; ++step) {
      live[step] += buffer.bytes;
    }
  }
  return std::tuple(std::ranges::max(live), std::reduce(live.begin(), live.end()), order);
}

TEST_CASE("A tiny graph gets the best of all its orders") {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Problem problem = randomProblem(dice, 6);
    Order order{0, 1, 2, 3, 4, 5};
    auto best = score(problem, order);
    while (std::ranges::next_permutation(order).found) {
      const auto other = score(problem, order);
      best = other ? std::min(best, other) : best;
    }
    REQUIRE(solve(problem) == std::get<Order>(*best));
  }
}

TEST_CASE("No move of a single node improves the order of a small graph") {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Problem problem = randomProblem(dice, 32);
    const Order order = solve(problem);
    const auto found = score(problem, order);
    REQUIRE(found);
    for (ptrdiff_t from = 0; from < std::ssize(order); ++from) {
      for (ptrdiff_t to = 0; to < std::ssize(order); ++to) {
        Order moved = order;
        moved.erase(moved.begin() + from);
        moved.insert(moved.begin() + to, order[from]);
        const auto other = score(problem, moved);
        REQUIRE((!other || other >= found));
      }
    }
  }
}

/// Tries every set of nodes that can have run without `limit` bytes ever being live.
bool canStayBelow(const Problem& problem, int64_t limit) {
  const auto setOf = [](const std::vector<Node>& nodes) {
    return std::ranges::fold_left(nodes, uint64_t{0},
                                  [](uint64_t set, Node node) { return set | uint64_t{1} << node; });
  };
  auto needs = problem.predecessors | std::views::transform(setOf) | std::ranges::to<std::vector<uint64_t>>();
  const auto users = problem.buffers | std::views::transform(&Buffer::users) | std::views::transform(setOf) |
                     std::ranges::to<std::vector>();
  const size_t size = needs.size();
  std::unordered_set<uint64_t> seen;
  for (std::vector<uint64_t> open{0}; !open.empty();) {
    const uint64_t done = open.back();
    open.pop_back();
    int64_t live = 0;
    for (Node node = 0; node < size; ++node) {
      live += (done >> node & 1U) != 0 && (users[node] & ~done) != 0 ? problem.buffers[node].bytes : 0;
    }
    for (Node node = 0; node < size; ++node) {
      const uint64_t next = done | uint64_t{1} << node;
      if (next != done && (needs[node] & ~done) == 0 && live + problem.buffers[node].bytes < limit &&
          seen.insert(next).second) {
        open.push_back(next);
      }
    }
  }
  return seen.contains((uint64_t{1} << size) - 1);
}

/// Each node reads two of those before it. It has too many orders for `solve` to try them all.
Problem wideProblem(Dice& dice, Node size) {
  constexpr Node sources = 6;
  Problem problem{.predecessors = std::vector<std::vector<Node>>(size),
                  .priorities = std::vector<double>(size)};
  for (Node node = 0; node < size; ++node) {
    problem.buffers.push_back({.bytes = dice.between(1, 64), .producer = node});
    for (int operand = 0; node >= sources && operand < 2; ++operand) {
      const auto before = static_cast<Node>(dice.between(0, node - 1));
      if (!std::ranges::contains(problem.predecessors[node], before)) {
        problem.predecessors[node].push_back(before);
        problem.buffers[before].users.push_back(node);
      }
    }
  }
  return problem;
}

TEST_CASE("A graph with too many orders to try mostly gets the lowest peak, and always one near it") {
  int lowest = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Problem problem = wideProblem(dice, 26);
    const auto found = score(problem, solve(problem));
    REQUIRE(found);
    const int64_t peak = std::get<0>(*found);
    CHECK(canStayBelow(problem, peak + 1));
    CHECK_FALSE(canStayBelow(problem, peak * 10 / 11 + 1));
    lowest += canStayBelow(problem, peak) ? 0 : 1;
  }
  CHECK(lowest >= 10);
}

TEST_CASE("The search for a lower peak keeps edges, ranks and priorities") {
  constexpr Node size = 300;
  Dice dice(1);
  Problem problem = wideProblem(dice, size);
  for (Node node = 0; node < size; ++node) {
    problem.ranks.push_back(node / 100);
  }
  // Nothing reads the last node, so only its priority holds it back.
  problem.priorities.back() = -1;
  const Order order = solve(problem);
  CHECK(score(problem, order));
  CHECK(std::ranges::is_sorted(order, {}, [&](Node node) { return problem.ranks[node]; }));
  CHECK(order.back() == size - 1);
  CHECK(solve(problem) == order);
}

} // namespace
} // namespace graphspec::test
