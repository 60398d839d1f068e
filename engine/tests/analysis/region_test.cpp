#include "engine/analysis/region.hpp"
#include "engine/tests/dice.hpp"
#include "engine/tests/layouts.hpp"

#include <catch2/catch_test_macros.hpp>

#include <set>

namespace graphspec::test {
namespace {

std::set<int64_t> members(const Region& region) {
  std::set<int64_t> result;
  for (const Run& run : region.runs()) {
    for (int64_t position = run.begin; position < run.end; ++position) {
      result.insert(position);
    }
  }
  return result;
}

Layout randomView(Dice& dice, int64_t elements) {
  Layout view = Layout::dense(dice.shapeOf(elements));
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    const int64_t size = view.shape[axis];
    const int64_t start = dice.chance(0.5) ? 0 : dice.between(0, size - 1);
    const auto step = dice.pick<int64_t>({1, 1, 1, 2, 3, -1, -2, 0});
    const int64_t most = step == 0 ? 2 : (step > 0 ? size - 1 - start : start) / std::abs(step) + 1;
    view = view.sliced(axis, start, dice.chance(0.7) ? most : dice.between(1, most), step);
  }
  return view.permuted(dice.permutation(view.shape.size()));
}

TEST_CASE("A composed layout reaches the same elements as its two parts in turn") {
  int composed = 0;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Layout outer = randomView(dice, 120);
    const Layout inner = randomView(dice, outer.elements());
    if (const std::optional<Layout> both = outer.compose(inner)) {
      Ints expected = positionsOf(inner);
      const Ints stored = positionsOf(outer);
      std::ranges::transform(expected, expected.begin(), [&](int64_t index) { return stored[index]; });
      REQUIRE(positionsOf(*both) == expected);
      ++composed;
    }
  }
  CHECK(composed > 500);
}

TEST_CASE("Regions agree with sets of elements") {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Layout from = randomView(dice, 120);
    // The block lands inside a padded output.
    Shape padded = from.shape;
    std::ranges::for_each(padded, [&](int64_t& size) { size += dice.between(0, 2); });
    Layout to = Layout::dense(padded);
    for (size_t axis = 0; axis < padded.size(); ++axis) {
      to = to.sliced(axis, dice.between(0, padded[axis] - from.shape[axis]), from.shape[axis]);
    }
    const Layout asked = randomView(dice, elementCount(padded));
    const Ints askedPositions = positionsOf(asked);
    const std::set wanted(std::from_range, askedPositions);
    REQUIRE(members(Region(asked)) == wanted);

    std::set<int64_t> sources;
    std::set<int64_t> padding = wanted;
    const Ints sourceOf = positionsOf(from);
    for (size_t index = 0; const int64_t target : positionsOf(to)) {
      if (padding.erase(target) > 0) {
        sources.insert(sourceOf[index]);
      }
      ++index;
    }
    REQUIRE(members(Region(asked).pulledBack({.from = from, .to = to})) == sources);
    REQUIRE(members(Region(asked).without(Region(to))) == padding);
    REQUIRE(Region(asked).intersects(Region(to)) == !sources.empty());
  }
}

} // namespace
} // namespace graphspec::test
