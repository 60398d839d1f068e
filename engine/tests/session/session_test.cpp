#include "engine/session/session.hpp"

#include "engine/tests/dice.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace graphspec::test {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("A session without its model refuses inputs that it was not compiled for") {
  const Model model = Model::parse("g (float[n] x, int64[2] shape) => (y) { y = Reshape (x, shape) }");
  const Array x = Array::of<float>({4}, {1, 2, 3, 4});
  const Array square = Array::of<int64_t>({2}, {2, 2});
  Session session(compile(model, {.bindings = {.inputs = {{"x", x}, {"shape", square}}}}), {});
  CHECK(session.run({{"x", x}, {"shape", square}}).at("y") == x.reshaped({2, 2}));
  CHECK_THROWS_WITH(session.run({{"x", x}}), ContainsSubstring("'shape' has no data"));
  CHECK_THROWS_WITH(session.run({{"x", x}, {"shap", square}}), ContainsSubstring("did you mean 'shape'"));
  CHECK_THROWS_WITH(session.run({{"x", x.cast(DType::Double)}, {"shape", square}}),
                    ContainsSubstring("its data is double[4]"));
  CHECK_THROWS_WITH(session.run({{"x", x}, {"shape", Array::of<int64_t>({2}, {1, 4})}}),
                    ContainsSubstring("decides a shape"));
}

TEST_CASE("A step's result takes the memory of a released one, and never of one that is held") {
  Session session(Model::parse("g (float[2] x) => (y) { y = Neg (x) }"), {});
  const auto run = [&](float x) { return session.run({{"x", Array::of<float>({2}, {x, x})}}).at("y"); };
  const Array part = run(1).at(1);
  const std::byte* released = run(2).data();
  const Array other = Array::allocate({.shape = {1, 2}}); // It would get memory that had been freed.
  const std::array held{run(3), run(4), run(5)};
  CHECK(held[0].data() == released);
  CHECK(part.toDoubles() == Reals{-1});
  CHECK(held[0].toDoubles() == Reals{-3, -3});
  CHECK(held[1].toDoubles() == Reals{-4, -4});
}

TEST_CASE("Attention holds no matrix of scores, though other work is scheduled in its midst") {
  const Model model = Model::parse(R"(g (float[256,4] q, float[4,256] k, float[256,4] v) => (y) {
    scores = MatMul (q, k)
    weights = Softmax (scores)
    values = Sin (v)
    y = MatMul (weights, values)
  })");
  const auto scoresFirst = [](Graph& graph) {
    const auto producer = [&](const std::string& name) { return graph[graph.findTensor(name)].producer; };
    graph.addConstraint(producer("weights"), producer("values"));
  };
  CHECK(Session(model, {.annotate = scoresFirst}).arenaBytes() < 256 * 256 * 4);
}

TEST_CASE("The Attention op is fused, and so stores no matrix of scores") {
  const Model model = Model::parse(R"(
    g (float[1,8,256,4] q, float[1,8,256,4] k, float[1,8,256,4] v, float[256,256] mask) => (y) {
      y = Attention (q, k, v, mask)
    })",
                                   25);
  constexpr int64_t scoreByteCount = int64_t{8} * 256 * 256 * sizeof(float);
  CHECK(Session(model, {}).arenaBytes() < scoreByteCount / 2);
}

TEST_CASE("Resuming from a checkpoint gives the same bits as an unbroken run") {
  const Model model = Model::parse(
      R"(g (float[4,3] x) => (loss) <float[3] w = {1, 2, 3}, float ratio = {0.5}, bool on = {1}> {
    scaled = Mul (x, w)
    kept = Dropout (scaled, ratio, on)
    loss = ai.graphcore.L1 (kept)
  })");
  SessionConfig config{.training =
                           Training{.loss = "loss", .optimizer = {.type = "adamw", .learningRate = 0.1}}};
  const NamedArrays inputs{{"x", randomFloats({4, 3}, 1)}};
  Session unbroken(model, config);
  unbroken.run(inputs);
  const Checkpoint saved = unbroken.checkpoint();
  unbroken.run(inputs);

  Session resumed(model, config, saved);
  CHECK(resumed.weights() != unbroken.weights());
  resumed.run(inputs);
  CHECK(resumed.weights() == unbroken.weights());

  config.training->optimizer = {};
  CHECK_THROWS_WITH(Session(model, config, saved),
                    ContainsSubstring("'w/Mean', which this model and optimizer do not use"));
}

TEST_CASE("A checkpoint keeps the count of skipped updates, and one without the count resumes with 0") {
  const Model model = Model::parse("g (float[1] x) => (loss) <float[1] w = {1}> { loss = Mul (x, w) }");
  const SessionConfig config{
      .training =
          Training{.loss = "loss", .optimizer = {.type = "adam", .learningRate = 0.1, .lossScaling = 1024}}};
  const auto resumeOneStep = [&](const Checkpoint& start) {
    Session session(model, config, start);
    session.run({{"x", Array::of<float>({1}, {1})}});
    return session.weights().at("w").toDoubles()[0];
  };
  Session overflowed(model, config);
  overflowed.run({{"x", Array::of<float>({1}, {1e38F})}});
  Checkpoint saved = overflowed.checkpoint();
  CHECK(std::abs(resumeOneStep(saved) - 0.9) < 1e-6);

  // The step is then Adam's second: 0.1 * (0.1 / 0.19) / sqrt(0.001 / 0.001999).
  REQUIRE(saved.tensors.erase("w/SkippedUpdates") == 1);
  CHECK(std::abs(resumeOneStep(saved) - 0.9255863) < 1e-6);

  saved.tensors["w/SkippedUpdates"] = Array::of<double>({}, {2});
  CHECK_THROWS_WITH(resumeOneStep(saved), ContainsSubstring("skipped updates is 2, but must be from 0 to 1"));
}

TEST_CASE("A saved weight that the session holds as a constant is refused") {
  const Model model = Model::parse("g (float[2] x) => (y) <float[2] w = {2, 3}> { y = Mul (x, w) }");
  const Checkpoint saved{.tensors = {{"w", Array::of<float>({2}, {5, 7})}}};
  CHECK_THROWS_WITH(Session(model, {.bindings = {.constants = {{"w", Array()}}}}, saved),
                    ContainsSubstring("'w', which is no weight"));
}

TEST_CASE("A session needs a thread") {
  CHECK_THROWS_WITH(Session(Model::parse("g (float[2,2] x) => (y) { y = MatMul (x, x) }"), {.threads = 0}),
                    ContainsSubstring("threads is 0"));
}

TEST_CASE("Training keeps the input of a Gelu for the backward pass, and not its output too") {
  constexpr int layers = 8;
  std::string text =
      "g (float[16384,4] h0) => (loss) <float[4,4] w = {1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1}> {\n";
  for (int layer = 0; layer < layers; ++layer) {
    text += fmt::format("p{0} = MatMul (h{0}, w)\n h{1} = Gelu (p{0})\n", layer, layer + 1);
  }
  text += fmt::format("loss = ai.graphcore.L1 (h{}) }}", layers);
  const Session session(Model::parse(text), {.training = Training{.loss = "loss"}});
  CHECK(session.arenaBytes() < (layers + 4) * 16384 * 4 * 4);
}

TEST_CASE("A chain of 100,000 ops compiles and runs without deep recursion") {
  std::string text = "g (float[2,2] t0) => (t100000) {\n";
  for (int index = 1; index <= 100'000; ++index) {
    text += fmt::format("t{} = {} (t{})\n", index, index % 1000 == 0 ? "Neg" : "Transpose", index - 1);
  }
  const Array x = Array::of<float>({2, 2}, {1, 2, 3, 4});
  Session session(Model::parse(text + "}"), {.options = {.patterns = {.defaults = false}}});
  CHECK(session.run({{"t0", x}}).at("t100000") == x);
}

} // namespace
} // namespace graphspec::test
