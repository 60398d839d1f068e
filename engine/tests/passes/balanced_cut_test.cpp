#include "engine/passes/placement/balanced_cut.hpp"

#include "engine/tests/dice.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::test {
namespace {

TEST_CASE("A balanced cut is within a tenth of the best of all cuts") {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    Ints loads(12);
    Ints prices(12);
    std::ranges::generate(loads, [&] { return dice.between(0, 100); });
    std::ranges::generate(prices, [&] { return dice.between(0, 100); });
    const auto load = [&](int from, int to) { return std::reduce(loads.begin() + from, loads.begin() + to); };
    int64_t best = load(0, 12);
    for (int first = 1; first < 12; ++first) {
      for (int second = first + 1; second < 12; ++second) {
        best = std::min(best, std::max({load(0, first), load(first, second), load(second, 12)}));
      }
    }

    const Ints runs = passes::cutBalanced(loads, prices, 3);
    REQUIRE(std::ranges::is_sorted(runs));
    for (const int64_t part : {0, 1, 2}) {
      const auto run = std::ranges::equal_range(runs, part);
      REQUIRE(!run.empty());
      REQUIRE(10 * load(static_cast<int>(run.begin() - runs.begin()),
                        static_cast<int>(run.end() - runs.begin())) <=
              11 * best);
    }
  }
}

} // namespace
} // namespace graphspec::test
