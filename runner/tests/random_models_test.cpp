// Properties of the engine that `fuzz` does not look at, on its models.

#include "engine/device/tile_map.hpp"
#include "engine/device/tile_memory.hpp"
#include "engine/ir/op_context.hpp"
#include "engine/ir/printer.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/onnx/export.hpp"
#include "engine/ops/join.hpp"
#include "engine/tests/device/tiles.hpp"
#include "engine/tests/layouts.hpp"
#include "runner/fuzz/generator.hpp"
#include "runner/fuzz/screen.hpp"
#include "runner/reference/compare_results.hpp"
#include "runner/reference/conditioning.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::runner {
namespace {

using test::positionsOf;
using test::tilesOf;

/// Leaves out the few that are invalid or ill-conditioned.
void forRandomCases(uint64_t seed, uint64_t count,
                    const std::function<void(const Reproducer&, Case)>& check) {
  const fuzz::Generator generator({});
  uint64_t checked = 0;
  for (uint64_t index = 0; index < count; ++index) {
    const Reproducer drawn = generator.generate(seed, index);
    const Case testCase = drawn.toSubject().testCase;
    if (fuzz::screen(drawn) == fuzz::Screening::Passed && isWellConditioned(testCase)) {
      INFO(drawn.toSpec(""));
      check(drawn, testCase);
      ++checked;
    }
  }
  CHECK(checked > count * 3 / 4);
}

/// Without in-placing, every tensor has storage of its own from its producer through its last reader.
int64_t fullestTileByCounting(const Graph& graph, MappingReader& reader) {
  int64_t most = 0;
  std::set<OpId> done;
  for (const OpId now : graph.ops()) {
    Ints held(graph.device().tilesPerIpu);
    for (const TensorId id : graph.tensors()) {
      const Tensor& tensor = graph[id];
      const bool awaited = std::ranges::any_of(tensor.readers, [&](OpId op) { return !done.contains(op); });
      if (tensor.producer == OpId::None
              ? !tensor.isUnused()
              : tensor.producer == now || (done.contains(tensor.producer) && awaited)) {
        for (const int64_t tile : tilesOf(reader.intervals((*graph.tileMap())[id]))) {
          most = std::max(most, held[tile] += static_cast<int64_t>(byteWidth(tensor.type.dtype)));
        }
      }
    }
    done.insert(now);
  }
  return most;
}

/// Random numbers and running statistics change with every batch.
bool dependsOnBatchCount(const Graph& graph) {
  return std::ranges::any_of(
      graph.ops(), [&](OpId id) { return isRandom(graph[id]) || graph[id].is("StatisticsUpdate"); });
}

} // namespace

TEST_CASE("a random case reads back from its spec") {
  const Workspace workspace;
  forRandomCases(1, 200, [&](const Reproducer& drawn, const Case& testCase) {
    workspace.write("s.toml", drawn.toSpec(""));
    const Spec spec(workspace.path("s.toml"), {});
    const Case read = spec.readCase(0);
    REQUIRE(exportWithValues(Model::build(plainFormOf(read.model())), {}) ==
            exportWithValues(testCase.model(), {}));
    REQUIRE(read.makeInputs() == testCase.makeInputs());
    REQUIRE(printGraph(compile(read.model(), read.config)) ==
            printGraph(compile(testCase.model(), testCase.config)));
  });
}

TEST_CASE("an exported graph computes what the compiled one does") {
  const Workspace workspace;
  forRandomCases(2, 200, [&](const Reproducer&, const Case& testCase) {
    const SessionConfig& config = testCase.config;
    if (config.training || config.batchesPerRun() > 1 || config.options.sharding != "off") {
      return;
    }
    Session compiled(testCase.model(), config);
    workspace.write("m.onnx", exportGraph(compiled.graph()));
    const NamedArrays inputs = testCase.makeInputs();
    const NamedArrays again = Session::reference(Model::load(workspace.path("m.onnx")), {}).run(inputs);
    REQUIRE(compareWithReference({again}, testCase).empty());
  });
}

TEST_CASE("leaving out any rewrites changes no result") {
  forRandomCases(3, 500, [](const Reproducer& drawn, Case testCase) {
    testCase.config.mayRewrite = [coin = std::make_shared<Dice>(drawn.model.nodes.size())](const Rewrite&) {
      return coin->chance(0.5);
    };
    REQUIRE(examineWithin({}, drawn.sampleIndex, testCase).empty());
  });
}

TEST_CASE("a step of several equal batches gives what one batch gives") {
  int trained = 0;
  forRandomCases(6, 300, [&](const Reproducer&, Case testCase) {
    SessionConfig& config = testCase.config;
    const int64_t batches = config.batchesPerRun();
    config.dataflow.anchors =
        std::vector<Anchor>{{.tensor = testCase.model().outputs()[0], .kind = AnchorKind::Final}};
    Case plain = testCase;
    plain.config = {.bindings = config.bindings,
                    .dataflow = {.anchors = config.dataflow.anchors},
                    .training = config.training};
    if (batches == 1 || dependsOnBatchCount(Session::reference(plain.model(), plain.config).graph())) {
      return;
    }
    NamedArrays batch;
    NamedArrays step = testCase.makeInputs();
    for (auto& [name, data] : step) {
      const Array& first = batch[name] = data.at(0);
      data = ops::stack(std::vector(static_cast<size_t>(batches), first), 0);
    }
    Session several(testCase.model(), config);
    const Results found{several.run(step), several.weights()};

    // The mean gradient of equal batches is that of one, so only the number of updates matters.
    plain.steps = config.dataflow.batchesPerStep;
    trained += config.training ? 1 : 0;
    REQUIRE(compareWithReference(found, applySample(plain, {.inputs = batch})).empty());
  });
  CHECK(trained > 10);
}

TEST_CASE("listening to remarks changes neither the program nor the rewrites that are asked about") {
  size_t refusals = 0;
  forRandomCases(4, 200, [&](const Reproducer&, Case testCase) {
    SessionConfig& config = testCase.config;
    const auto transcript = [&] {
      std::string asked;
      config.mayRewrite = [&](const Rewrite& rewrite) {
        asked += fmt::format("{} {}\n", rewrite.rule, rewrite.op);
        return asked.size() % 5 != 0;
      };
      const std::string program = printGraph(compile(testCase.model(), config));
      return asked + program;
    };
    const std::string unheard = transcript();
    config.onRemark = [&](const Remark& remark, const Graph&) {
      refusals += remark.kind == Remark::Kind::Refused ? 1 : 0;
    };
    REQUIRE(transcript() == unheard);
  });
  CHECK(refusals > 0);
}

TEST_CASE("views keep each element's tile, and tiles hold what counting says") {
  forRandomCases(5, 200, [](const Reproducer& drawn, const Case& testCase) {
    const Graph graph =
        compile(testCase.model(), {.bindings = testCase.config.bindings,
                                   .options = {.constantWeights = false, .inplace = false},
                                   .device = {.tilesPerIpu = 1 + std::ssize(drawn.model.nodes) % 6}});
    if (graph.ops().empty() || withSubgraphs(graph).size() > 1 ||
        std::ranges::any_of(graph.ops(), [&](OpId id) { return isDynamic(graph, graph[id]); })) {
      return;
    }
    const TileMap& map = tileMapOf(graph);
    MappingReader reader(map.mappings);
    for (const OpId id : graph.ops()) {
      const Op& op = graph[id];
      for (const Transfer& block :
           op.def->isView() ? op.def->transfers({graph, op}) : std::vector<Transfer>()) {
        const Ints from = tilesOf(reader.intervals(map[op.inputs[block.input]]));
        const Ints to = tilesOf(reader.intervals(map[op.outputs[block.output]]));
        REQUIRE(std::ranges::equal(positionsOf(block.from), positionsOf(block.to),
                                   [&](int64_t a, int64_t b) { return from[a] == to[b]; }));
      }
    }
    REQUIRE(measureTileMemory(graph, planMemory(graph))[0].maxTileBytes ==
            fullestTileByCounting(graph, reader));
  });
}

} // namespace graphspec::runner
