#include "engine/passes/placement/balanced_cut.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>

namespace graphspec::passes {
namespace {

/// `totals[i]` is the load of the items before i.
int64_t leastHeaviestRun(std::span<const int64_t> totals, int64_t parts) {
  int64_t tooLow = -1;
  int64_t enough = totals.back();
  while (enough - tooLow > 1) {
    const int64_t limit = std::midpoint(tooLow, enough);
    auto end = totals.begin();
    for (int64_t part = 0; part < parts; ++part) {
      end = std::upper_bound(end, totals.end(), *end + limit) - 1;
    }
    (end == totals.end() - 1 ? enough : tooLow) = limit;
  }
  return enough;
}

} // namespace

std::vector<int64_t> cutBalanced(std::span<const int64_t> loads, std::span<const int64_t> prices,
                                 int64_t parts) {
  const size_t count = loads.size();
  parts = std::min(parts, std::ssize(loads));
  std::vector<int64_t> totals{0};
  std::partial_sum(loads.begin(), loads.end(), std::back_inserter(totals));
  const int64_t least = leastHeaviestRun(totals, parts);
  const int64_t limit = least + least / 10;

  // costs[end]: the price, and the distance from even shares, of the best runs over the items before `end`.
  using Cost = std::pair<int64_t, int64_t>;
  std::vector<std::optional<Cost>> costs(count + 1);
  costs[0].emplace();
  std::vector<std::vector<uint32_t>> starts(static_cast<size_t>(parts), std::vector<uint32_t>(count + 1));
  for (int64_t part = 0; part < parts; ++part) {
    std::vector<std::optional<Cost>> next(count + 1);
    std::deque<size_t> open; // Where the run could start, cheapest first.
    for (size_t end = 1; end <= count; ++end) {
      while (costs[end - 1] && !open.empty() && costs[open.back()] > costs[end - 1]) {
        open.pop_back();
      }
      if (costs[end - 1]) {
        open.push_back(end - 1);
      }
      while (!open.empty() && totals[end] - totals[open.front()] > limit) {
        open.pop_front();
      }
      if (!open.empty()) {
        const auto [price, unevenness] = *costs[open.front()];
        next[end] = {price + (end < count ? prices[end] : 0),
                     unevenness + std::abs(totals[end] - totals.back() / parts * (part + 1))};
        starts[part][end] = static_cast<uint32_t>(open.front());
      }
    }
    costs = std::move(next);
  }

  std::vector<int64_t> runs(count);
  size_t end = count;
  for (int64_t part = parts; part-- > 0; end = starts[part][end]) {
    std::ranges::fill(std::span(runs).first(end).subspan(starts[part][end]), part);
  }
  return runs;
}

} // namespace graphspec::passes
