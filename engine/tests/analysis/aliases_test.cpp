#include "engine/analysis/aliases.hpp"
#include "engine/tests/aliased_graph.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::test {
namespace {

using RootElements = std::set<std::pair<TensorId, int64_t>>;

RootElements elementsIn(const Footprint& footprint) {
  RootElements elements;
  for (const auto& [root, region] : footprint.regions()) {
    for (const Run& run : region.runs()) {
      for (int64_t position = run.begin; position < run.end; ++position) {
        elements.emplace(root, position);
      }
    }
  }
  return elements;
}

TEST_CASE("Aliases agree with following each element through views and overwrites") {
  int sharing = 0;
  int identical = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const AliasedGraph made(seed);
    AliasAnalysis aliases(made.graph);
    for (const auto& [id, numbers] : made.numbers) {
      RootElements expected;
      std::set<int64_t> places;
      for (const int64_t number : numbers) {
        expected.emplace(made.elements[number].root, made.elements[number].position);
        places.insert(made.elements[number].place);
      }
      REQUIRE(elementsIn(aliases.footprint(id)) == expected);

      for (auto other = made.numbers.begin(); other->first != id; ++other) {
        const bool shares = std::ranges::any_of(
            other->second, [&](int64_t number) { return places.contains(made.elements[number].place); });
        REQUIRE(sharesStorage(made.graph, id, other->first) == shares);
        sharing += shares ? 1 : 0;
        if (aliases.identical(id, other->first)) {
          REQUIRE(numbers == other->second);
          ++identical;
        }
      }
    }
  }
  CHECK(sharing > 1000);
  CHECK(identical > 50);
}

} // namespace
} // namespace graphspec::test
