#include "engine/device/memory_plan.hpp"
#include "engine/tests/aliased_graph.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::test {
namespace {

/// At each step: the elements that ops have made room for, of the tensors that the op makes or that
/// it or a later one keeps alive.
Ints liveBytesByCounting(const AliasedGraph& made) {
  const Graph& graph = made.graph;
  const std::vector<OpId> ops = graph.ops();
  Ints live(ops.size());
  std::set<TensorId> needed;
  for (size_t step = ops.size(); step-- > 0;) {
    const Op& op = graph[ops[step]];
    for (const TensorId input : op.inputs) {
      for (const int64_t number : made.numbers.at(input)) {
        needed.insert_range(made.elements[number].keeps);
      }
    }
    needed.insert(op.outputs[0]);
    for (int64_t number = 1; number < std::ssize(made.elements); ++number) {
      const AliasedGraph::Element& element = made.elements[number];
      const bool hasOwnRoom = element.place == number && graph[element.root].kind != TensorKind::Input;
      live[step] += hasOwnRoom && needed.contains(element.root) ? int64_t{sizeof(float)} : 0;
    }
    needed.erase(op.outputs[0]);
  }
  return live;
}

TEST_CASE("The memory plan agrees with counting the live elements at each step") {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    const AliasedGraph made(seed);
    const Ints expected = liveBytesByCounting(made);
    const MemoryPlan plan = planMemory(made.graph);
    REQUIRE(plan.liveBytes == expected);
    REQUIRE(plan.peakBytes == std::ranges::max(expected));
  }
}

} // namespace
} // namespace graphspec::test
