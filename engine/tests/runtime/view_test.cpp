#include "engine/runtime/plan/view.hpp"

#include <catch2/catch_test_macros.hpp>
#include <random>
#include <set>

namespace graphspec::runtime {
namespace {

View viewOf(Layout layout) { return {.buffer = BufferId{0}, .layout = std::move(layout)}; }

View randomSlice(std::mt19937& random) {
  Layout layout = Layout::dense(random() % 2 == 0 ? Shape{4, 6, 5} : Shape{10, 3, 4});
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t start = random() % layout.shape[axis];
    const int64_t step = std::array{1, 2, -1}[random() % 3];
    const int64_t most = step > 0 ? (layout.shape[axis] - 1 - start) / step + 1 : start + 1;
    layout = layout.sliced(axis, start, 1 + random() % most, step);
  }
  return viewOf(layout);
}

std::set<int64_t> offsetsOf(const View& view) {
  std::set<int64_t> offsets;
  forEachRow(std::array{view.layout}, [&](auto start, auto stride, int64_t length) {
    for (int64_t index = 0; index < length; ++index) {
      offsets.insert(start[0] + index * stride[0]);
    }
  });
  return offsets;
}

TEST_CASE("views that share an element may overlap") {
  int sharing = 0;
  int missed = 0;
  for (uint32_t seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const View a = randomSlice(random);
    const View b = randomSlice(random);
    const std::set<int64_t> inB = offsetsOf(b);
    if (std::ranges::any_of(offsetsOf(a), [&](int64_t offset) { return inB.contains(offset); })) {
      ++sharing;
      missed += mayOverlap(a, b) ? 0 : 1;
    }
  }
  CHECK(sharing > 100);
  CHECK(missed == 0);
}

TEST_CASE("blocks of rows or of columns do not overlap") {
  const Layout matrix = Layout::dense({8, 8});
  for (const size_t axis : {0, 1}) {
    CHECK_FALSE(mayOverlap(viewOf(matrix.sliced(axis, 0, 4)), viewOf(matrix.sliced(axis, 4, 4))));
  }
}

} // namespace
} // namespace graphspec::runtime
