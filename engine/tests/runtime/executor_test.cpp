#include "engine/runtime/executor.hpp"

#include "engine/interpret/interpreter.hpp"
#include "engine/ir/builder.hpp"
#include "engine/ops/builtin.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

namespace graphspec {
namespace {

using Floats = std::vector<float>;
constexpr float infinity = std::numeric_limits<float>::infinity();

/// A graph whose in-place decisions the test makes itself, rightly or wrongly.
struct Sketch {
  Graph graph{builtinOps()};
  Builder builder{graph, "op", {}, Section::Forward, OpId::None};
  std::vector<Array> inputs;

  TensorId input(const Shape& shape, const Floats& values) {
    inputs.push_back(Array::of(shape, values));
    return graph.addInput(graph.freshName("input"), inputs.back().type());
  }

  TensorId inPlace(std::string_view type, std::vector<TensorId> operands, Attributes attributes = {}) {
    const TensorId output = builder.add(type, std::move(operands), std::move(attributes));
    graph.setInPlace(graph[output].producer, 0);
    return output;
  }

  [[nodiscard]] Reals run(Program& program) const {
    const std::array anchors{Array::allocate(graph[graph.anchors()[0]].type)};
    program.run(inputs, anchors, {});
    return anchors[0].toDoubles();
  }

  Reals execute(TensorId anchor) {
    graph.anchor(anchor);
    return run(*lower(graph, 1));
  }

  /// Element by element, unlike a spec's reference check, where one huge value hides the rest.
  void checkAgainstInterpreter(TensorId anchor, double absolute) {
    const Reals tuned = execute(anchor);
    const Reals generic = run(*interpret(graph));
    for (size_t index = 0; index < tuned.size(); ++index) {
      const double a = tuned[index];
      const double b = generic[index];
      if (std::isfinite(b) ? !(std::abs(a - b) <= absolute + 2e-6 * std::abs(b))
                           : a != b && !(std::isnan(a) && std::isnan(b))) {
        FAIL("element " << index << " is " << a << ", not " << b);
      }
    }
    CHECK(tuned.size() == generic.size());
  }
};

Floats specialValues() {
  Floats values{std::numeric_limits<float>::quiet_NaN()};
  for (const float size : {0.F, 1e-42F, 1e-30F, 1e-5F, 0.5F, 1.F, 20.F, 87.F, 88.7F, 89.F, 103.F, 1e10F,
                           1e25F, std::numeric_limits<float>::max(), infinity}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

/// Moderate values, with one special one in every `period`.
Floats sprinkled(int64_t count, int64_t period) {
  const Floats special = specialValues();
  Floats values(count);
  for (int64_t index = 0; index < count; ++index) {
    values[index] = index % period == 0 ? special[index / period % special.size()]
                                        : 7 * std::sin(static_cast<float>(index));
  }
  return values;
}

TEST_CASE("an overwrite through a strided view reaches its base") {
  const int64_t rows = GENERATE(2, 400);
  Sketch sketch;
  const TensorId base = sketch.builder.add("Abs", {sketch.input({rows, 2}, Floats(2 * rows, 3))});
  const TensorId column =
      sketch.inPlace("Slice", {base}, {{"starts", Ints{1}}, {"ends", Ints{2}}, {"axes", Ints{1}}});
  sketch.inPlace("Neg", {column});
  const Reals seen = sketch.execute(sketch.builder.add("Add", {base, base}));
  CHECK(Reals(seen.end() - 4, seen.end()) == Reals{6, -6, 6, -6});
}

TEST_CASE("an in-place Concat holds its inputs' storage") {
  Sketch sketch;
  const TensorId x = sketch.input({2}, {1, -2});
  const TensorId first = sketch.builder.add("Abs", {x});
  const TensorId second = sketch.builder.add("Relu", {x});
  sketch.inPlace("Neg", {sketch.inPlace("Concat", {first, second}, {{"axis", 0}})});
  CHECK(sketch.execute(sketch.builder.add("Add", {first, second})) == Reals{-2, -2});
}

TEST_CASE("the caller's input survives being overwritten") {
  Sketch sketch;
  const TensorId x = sketch.input({2}, {1, -2});
  CHECK(sketch.execute(sketch.inPlace("Neg", {x})) == Reals{-1, 2});
  CHECK(sketch.inputs[0].toDoubles() == Reals{1, -2});
}

TEST_CASE("an anchor is delivered before its storage is overwritten") {
  Sketch sketch;
  const TensorId anchor = sketch.builder.add("Abs", {sketch.input({2}, {1, -2})});
  sketch.inPlace("Neg", {anchor});
  CHECK(sketch.execute(anchor) == Reals{1, 2});
}

TEST_CASE("the arena of a chain holds two tensors") {
  Sketch sketch;
  TensorId last = sketch.input({16}, Floats(16));
  for (int link = 0; link < 9; ++link) {
    last = sketch.builder.add("Sin", {last});
  }
  sketch.graph.anchor(last);
  CHECK(lower(sketch.graph, 1)->arenaBytes() == 2 * 64);
}

TEST_CASE("tuned functions of one value agree with generic ones at the extremes") {
  const auto [type, absolute] = GENERATE(table<std::string, double>({{"Abs", 0},
                                                                     {"Erf", 1e-44},
                                                                     {"Exp", 1e-44},
                                                                     {"Expm1", 0},
                                                                     {"Gelu", 5e-7},
                                                                     {"ai.graphcore.Gelu", 5e-7},
                                                                     {"HardSigmoid", 1e-7},
                                                                     {"HardSwish", 5e-7},
                                                                     {"IsNaN", 0},
                                                                     {"LeakyRelu", 0},
                                                                     {"Log", 0},
                                                                     {"Log1p", 0},
                                                                     {"Neg", 0},
                                                                     {"Reciprocal", 0},
                                                                     {"Relu", 0},
                                                                     {"Sigmoid", 2e-38},
                                                                     {"Sqrt", 0},
                                                                     {"Swish", 1e-35},
                                                                     {"Tanh", 1e-44}}));
  CAPTURE(type);
  Sketch sketch;
  sketch.checkAgainstInterpreter(sketch.builder.add(type, {sketch.input({4001}, sprinkled(4001, 50))}),
                                 absolute);
}

TEST_CASE("tuned functions of two values agree with generic ones at the extremes") {
  const std::string type = GENERATE("Add", "Sub", "Mul", "Div", "Max", "Min", "Less", "LessOrEqual",
                                    "Greater", "GreaterOrEqual", "Equal", "ReluGrad");
  CAPTURE(type);
  const Floats values = specialValues();
  Sketch sketch;
  const TensorId column = sketch.input({std::ssize(values), 1}, values);
  sketch.checkAgainstInterpreter(
      sketch.builder.add(type, {column, sketch.input({std::ssize(values)}, values)}), 0);
}

TEST_CASE("a tuned Clip keeps NaN, in its input or in a bound") {
  const double low = GENERATE(0.0, std::nan(""));
  Sketch sketch;
  const TensorId x = sketch.input({401}, sprinkled(401, 5));
  sketch.checkAgainstInterpreter(
      sketch.builder.add("Clip", {x, sketch.builder.scalar(low, x), sketch.builder.scalar(6, x)}), 0);
}

TEST_CASE("tuned reductions agree with generic ones at the extremes") {
  const auto [type, attributes] = GENERATE(table<std::string, Attributes>(
      {{"Softmax", {}},
       {"LogSoftmax", {}},
       {"ReduceSum", {{"axes", Ints{2}}}},
       {"ReduceMean", {{"axes", Ints{1}}}},
       {"ReduceMax", {{"axes", Ints{2}}}},
       {"ReduceMin", {{"axes", Ints{1}}}},
       {"MaxPool",
        {{"kernel_shape", Ints{2}}, {"strides", Ints{1}}, {"dilations", Ints{1}}, {"pads", Ints{1, 1}}}}}));
  CAPTURE(type);
  Floats values = sprinkled(5 * 19 * 21, 29);
  std::fill_n(values.begin(), 21, -infinity);
  Sketch sketch;
  sketch.checkAgainstInterpreter(sketch.builder.add(type, {sketch.input({5, 19, 21}, values)}, attributes),
                                 1e-6);
}

TEST_CASE("an infinite pixel stays infinite through a 3x3 convolution") {
  constexpr int64_t channels = 48;
  Floats pixels(channels * 12 * 12, 1);
  pixels[65] = infinity;
  Sketch sketch;
  const TensorId weights = sketch.builder.constant(Array::filled({.shape = {channels, channels, 3, 3}}, 1));
  const Attributes window{{"kernel_shape", Ints{3, 3}},
                          {"strides", Ints{1, 1}},
                          {"dilations", Ints{1, 1}},
                          {"pads", Ints{1, 1, 1, 1}}};
  const TensorId image = sketch.input({1, channels, 12, 12}, pixels);
  sketch.checkAgainstInterpreter(sketch.builder.add("Conv", {image, weights}, window), 0);
}

} // namespace
} // namespace graphspec
