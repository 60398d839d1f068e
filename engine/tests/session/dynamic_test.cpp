#include "engine/ir/callees.hpp"
#include "engine/ir/printer.hpp"
#include "engine/onnx/export.hpp"
#include "engine/ops/builtin.hpp"
#include "engine/runtime/executor.hpp"
#include "engine/session/session.hpp"
#include "engine/support/file.hpp"
#include "engine/support/scratch_folder.hpp"
#include "engine/tests/dice.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::test {
namespace {

TEST_CASE("A session serves more shapes than it keeps programs for") {
  const Model model = Model::parse("g (float[n] x, int64[2] shape) => (y) { y = Reshape (x, shape) }");
  const auto inputsOf = [](int64_t rows, int64_t columns) {
    return NamedArrays{{"x", randomFloats({rows * columns}, 1)},
                       {"shape", Array::of<int64_t>({2}, {rows, -1})}};
  };
  Session session(model, {.bindings = {.dims = {{"n", 2}}, .inputs = inputsOf(1, 2)}});
  for (int64_t step = 0; step < 40; ++step) {
    const NamedArrays inputs = inputsOf(1 + step % 5, 1 + step % 2);
    CHECK(session.run(inputs).at("y") == inputs.at("x").reshaped({1 + step % 5, 1 + step % 2}));
  }
  const Graph* kept = &session.graph();
  session.run(inputsOf(1, 1));
  session.run(inputsOf(5, 2));
  CHECK(&session.graph() == kept);
}

TEST_CASE("Weights and momenta carry over to another batch size") {
  const Model model = Model::parse(R"(g (float[n,1] x) => (loss) <float[1] w = {0}> {
    scaled = Mul (x, w)
    loss = ReduceSum <keepdims = 0> (scaled)
  })");
  Session session(model,
                  {.bindings = {.dims = {{"n", 1}}},
                   .training = Training{.loss = "loss", .optimizer = {.learningRate = 1, .momentum = 0.5}}});
  for (const int64_t rows : {1, 2, 1}) {
    session.run({{"x", Array::filled({.shape = {rows, 1}}, 1)}});
  }
  // The gradients are 1, 2 and 1, so the steps are 1, 2.5 and 2.25.
  CHECK(session.weights().at("w") == Array::of<float>({1}, {-5.75}));
}

TEST_CASE("One program serves any data that an operand comes from") {
  const Model model = Model::parse(R"(g (float[2] x) => (y) <float zero = {0}, float one = {1}> {
    limit = ReduceMax <keepdims = 0> (x)
    y = Range (zero, limit, one)
  })");
  Session session(compile(model, {}), {});
  for (int64_t step = 0; step < 50; ++step) {
    const int64_t limit = step % 25;
    CHECK(session.run({{"x", Array::filled({.shape = {2}}, static_cast<double>(limit))}}).at("y").shape() ==
          Shape{limit});
  }
}

TEST_CASE("A loop of 100,000 trips appends to a sequence and stacks its results") {
  const Model model = Model::parse(R"(g (int64 n) => (joined, stacked) {
    none = SequenceEmpty <dtype = 7> ()
    all, stacked = Loop (n, "", none) <body = step (i, go, s) => (go, more, i) { more = SequenceInsert (s, i) }>
    joined = ConcatFromSequence <axis = 0, new_axis = 1> (all)
  })");
  const NamedArrays results = Session(model, {}).run({{"n", Array::of<int64_t>({}, {100'000})}});
  CHECK(results.at("joined") == results.at("stacked"));
  CHECK(results.at("joined").toInts().back() == 99'999);
}

TEST_CASE("Calls share one body, which is lowered and printed once") {
  const auto body =
      std::make_shared<const Graph>(compile(Model::parse("g (float[2] p) => (q) { q = Mul (p, p) }"), {}));
  Graph graph(builtinOps());
  TensorId value = graph.addInput("x", {.shape = {2}});
  for (const std::string name : {"a", "b"}) {
    value = graph[graph.addOp({.name = name,
                               .def = &builtinOps().get("Call"),
                               .inputs = {value},
                               .attributes = {{"body", body}},
                               .outputs = {name}})]
                .outputs[0];
  }
  graph.anchor(value);
  CHECK(printGraph(graph).contains("body: that of a"));
  const Array x = Array::of<float>({2}, {2, 3});
  CHECK(Session(graph, {}).run({{"x", x}}).at("b") == Array::of<float>({2}, {16, 81}));

  int lowerings = 0;
  Callees callees([&](const Graph& callee) {
    ++lowerings;
    return lower(callee, 1);
  });
  CHECK(callees.call(*body, callees.call(*body, {&x, 1}, 0), 0)[0] == Array::of<float>({2}, {16, 81}));
  CHECK(lowerings == 1);
}

TEST_CASE("Exported control flow computes what its source does") {
  const Model model = Model::parse(R"(g (int64 n, float[2] x) => (y) <int64 one = {1}> {
    twice = Add (x, x)
    y = Loop (n, "", x) <body = step (i, go, v) => (go, next) {
      first = Less (i, one)
      next = If (first) <
        then_branch = yes () => (t) { t = Concat <axis = 0> (v, twice) },
        else_branch = no () => (t) { t = Neg (v) }
      >
    }>
  })");
  const ScratchFolder folder;
  writeFile(folder / "model.onnx", exportGraph(compile(model, {})));
  const NamedArrays inputs{{"n", Array::of<int64_t>({}, {2})}, {"x", Array::of<float>({2}, {1, 2})}};
  CHECK(Session(Model::load(folder / "model.onnx"), {}).run(inputs).at("y") ==
        Array::of<float>({4}, {-1, -2, -2, -4}));
}

} // namespace
} // namespace graphspec::test
