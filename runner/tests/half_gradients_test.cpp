// Compares the float16 and bfloat16 gradient of each op in specs/gradients with its float64 gradient.

#include "engine/interpret/interpreter.hpp"
#include "engine/ir/reverse_sweep.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/passes/registry.hpp"
#include "engine/tensor/dice.hpp"
#include "runner/spec/spec.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <filesystem>
#include <set>

namespace graphspec::runner {
namespace {

struct HalfFormat {
  DType dtype;
  double epsilon;
  double minSubnormal;
  double maxFinite;
  /// The factors for an op's inputs, and for the gradients of its outputs.
  Reals inputScales;
  Reals gradientScales;
};

const std::array halfFormats{
    HalfFormat{
        DType::Float16, 0x1p-10, 0x1p-24, 65504, {1e-6, 1e-3, 0.05, 1, 1.24, 8, 300, 3e4}, {1e-3, 1, 4e4}},
    HalfFormat{
        DType::BFloat16, 0x1p-7, 0x1p-133, 3.38e38, {1e-12, 1e-3, 1, 1.24, 8, 300, 1e12}, {1e-12, 1, 1e12}}};

/// An op with values for its inputs, and for the gradients of its floating-point outputs.
struct OpSample {
  const Graph& graph;
  const Op& op;
  std::vector<Array> inputs;
  std::vector<Array> outputGradients;
};

struct OpResults {
  std::vector<Array> outputs;
  std::vector<Array> gradients;
};

bool holdsFloats(const Array& array) { return array && array.type().isTensor() && isFloat(array.dtype()); }

Array scaleAndRound(const Array& array, double scale, DType dtype) {
  Reals values = array.toDoubles();
  std::ranges::transform(values, values.begin(), [&](double value) { return value * scale; });
  return Array::of(array.shape(), values).cast(dtype);
}

double findMaxMagnitude(std::span<const Array> arrays) {
  double result = 0;
  for (const Array& array : arrays) {
    for (const double value : holdsFloats(array) ? array.toDoubles() : Reals()) {
      result = std::isnan(value) ? INFINITY : std::max(result, std::abs(value));
    }
  }
  return result;
}

/// Runs the sample's op alone, and its gradient, with all floating-point inputs converted to `dtype`.
OpResults differentiateSample(const OpSample& sample, DType dtype) {
  Graph graph(sample.graph.registry());
  OpRequest request{.name = "op", .def = sample.op.def, .attributes = sample.op.attributes};
  std::vector<TensorId> sources;
  for (size_t index = 0; const Array& input : sample.inputs) {
    TensorId& id = request.inputs.emplace_back(TensorId::None);
    if (input) {
      const TensorKind kind = sample.graph[sample.op.inputs[index]].kind == TensorKind::Constant
                                  ? TensorKind::Constant
                                  : TensorKind::Weight;
      id = graph.addValue(graph.freshName("x"), kind, holdsFloats(input) ? input.cast(dtype) : input);
      if (holdsFloats(input) && kind == TensorKind::Weight) {
        sources.push_back(id);
      }
    }
    ++index;
  }
  for (size_t index = 0; index < sample.op.outputs.size(); ++index) {
    request.outputs.push_back(fmt::format("y{}", index));
  }
  const std::vector<TensorId> outputs = graph[graph.addOp(std::move(request))].outputs;
  ReverseSweep sweep(graph, sources);
  for (size_t index = 0; index < outputs.size(); ++index) {
    graph.anchor(outputs[index]);
    if (const Array& gradient = sample.outputGradients[index]) {
      sweep.addPartial(outputs[index], graph.addValue(graph.freshName("dy"), TensorKind::Constant,
                                                      gradient.cast(graph[outputs[index]].type.dtype)));
    }
  }
  sweep.run();
  for (const TensorId source : sources) {
    if (const TensorId gradient = sweep.gradientOf(source); gradient != TensorId::None) {
      graph.anchor(sweep.builderFor(source).add("Identity", {gradient}));
    }
  }
  std::vector<Array> anchors;
  for (const TensorId id : graph.anchors()) {
    anchors.push_back(Array::allocate(graph[id].type));
  }
  interpret(graph)->run({}, anchors, {});
  const auto firstGradient = anchors.begin() + std::ssize(outputs);
  return {.outputs = {anchors.begin(), firstGradient}, .gradients = {firstGradient, anchors.end()}};
}

/// Where these ops saturate, the gradient is the difference of numbers near the output's gradient, because
/// it is computed from the rounded output.
bool isDifferentiatedFromOutput(const Op& op) {
  return op.is("Sigmoid") || op.is("Tanh") || op.is("Softmax") || op.is("LogSoftmax") ||
         op.is("SoftmaxCrossEntropyLoss");
}

/// Describes the first element whose error exceeds a few ulps: of the element for an elementwise op, and of
/// the largest gradient for any other op.
std::optional<std::string> findUnstableElement(const OpSample& sample, const HalfFormat& format) {
  const OpResults exact = differentiateSample(sample, DType::Double);
  const double maxGradient = findMaxMagnitude(exact.gradients);
  if (std::max({maxGradient, findMaxMagnitude(exact.outputs), findMaxMagnitude(sample.inputs)}) >
      format.maxFinite) {
    return std::nullopt;
  }
  // Nll's lower bound on probabilities is higher in float16 than in double.
  if (sample.op.is("Nll") && format.dtype == DType::Float16 &&
      std::ranges::any_of(sample.inputs[0].toDoubles(),
                          [](double value) { return value > 0 && value < 6.104e-5; })) {
    return std::nullopt;
  }
  const OpResults rounded = differentiateSample(sample, format.dtype);
  const double maxOutputGradient = findMaxMagnitude(sample.outputGradients);
  const double underflow = format.minSubnormal * (4 + maxOutputGradient);
  const double saturation = isDifferentiatedFromOutput(sample.op) ? maxOutputGradient : 0;
  for (size_t index = 0; index < exact.gradients.size(); ++index) {
    const Reals expected = exact.gradients[index].toDoubles();
    const Reals actual = rounded.gradients[index].toDoubles();
    const bool isPointwise =
        sample.op.def->elementwise && std::ssize(expected) == exact.outputs[0].elements();
    for (size_t i = 0; i < expected.size(); ++i) {
      const double magnitude = isPointwise ? std::abs(expected[i]) : maxGradient;
      if (const double error = std::abs(actual[i] - expected[i]);
          std::isnan(error) || error > 4 * format.epsilon * (magnitude + saturation) + underflow) {
        return fmt::format("element {} of gradient {} is {}, but {} in double", i, index, actual[i],
                           expected[i]);
      }
    }
  }
  return std::nullopt;
}

void checkAllMagnitudes(const OpSample& unscaled, const HalfFormat& format) {
  for (const double inputScale : format.inputScales) {
    for (const double gradientScale : format.gradientScales) {
      OpSample sample = unscaled;
      for (size_t index = 0; index < sample.inputs.size(); ++index) {
        if (Array& input = sample.inputs[index]; holdsFloats(input)) {
          const bool isConstant = sample.graph[sample.op.inputs[index]].kind == TensorKind::Constant;
          input = scaleAndRound(input, isConstant ? 1 : inputScale, format.dtype);
        }
      }
      for (Array& gradient : sample.outputGradients) {
        gradient = gradient ? scaleAndRound(gradient, gradientScale, format.dtype) : gradient;
      }
      if (const auto failure = findUnstableElement(sample, format)) {
        FAIL_CHECK(fmt::format("{} in {}, with inputs scaled by {} and output gradients by {}: {}",
                               describe(sample.op), toString(format.dtype), inputScale, gradientScale,
                               *failure));
      }
    }
  }
}

std::vector<Array> generateOutputGradients(const Op& op, std::span<const Array> outputs) {
  Dice rng(1, op.name);
  std::vector<Array> gradients(outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (holdsFloats(outputs[index]) &&
        !std::ranges::contains(op.def->statistics, index, &Overwrite::output)) {
      Reals values(outputs[index].elements());
      std::ranges::generate(values, [&] { return 2 * rng.unit() - 1; });
      gradients[index] = Array::of(outputs[index].shape(), values);
    }
  }
  return gradients;
}

/// Checks each op that has a gradient and is not in `checked`, starting from the inputs that it has in the
/// case.
void checkOpsOfCase(const Case& testCase, std::set<std::string>& checked) {
  const Graph graph = importModel(testCase.model(), testCase.config.bindings, builtinRegistry().ops(),
                                  ImportPurpose::Training);
  const NamedArrays inputs = testCase.makeInputs();
  std::vector<Array> values(graph.tensorIdLimit());
  for (const TensorId id : graph.tensors()) {
    values[indexOf(id)] = graph[id].kind == TensorKind::Input ? inputs.at(graph[id].name) : graph[id].value;
  }
  const auto getValue = [&](TensorId id) { return id == TensorId::None ? Array() : values[indexOf(id)]; };
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    const std::vector<Array> outputs = evaluate(graph, op, getValue);
    OpSample sample{.graph = graph, .op = op, .outputGradients = generateOutputGradients(op, outputs)};
    std::string key = fmt::format("{}.{} ", op.def->domain, op.def->name);
    for (const auto& [name, value] : op.attributes) {
      key += fmt::format(" {}={}", name, attributeToString(value));
    }
    for (const TensorId input : op.inputs) {
      sample.inputs.push_back(getValue(input));
      key += input == TensorId::None ? ""
                                     : toString(graph[input].type) + std::string(toString(graph[input].kind));
    }
    if (op.def->gradient != nullptr && subgraphsOf(op).empty() && !isDynamic(graph, op) &&
        checked.insert(key).second) {
      std::ranges::for_each(halfFormats, std::bind_front(checkAllMagnitudes, sample));
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      values[indexOf(op.outputs[index])] = outputs[index];
    }
  }
}

} // namespace

TEST_CASE("float16 and bfloat16 gradients are within a few ulps of float64 at small and large magnitudes") {
  std::set<std::string> checked;
  for (const auto& path :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator("specs/gradients"), {})) {
    const Spec spec(path.string(), {});
    for (size_t index = 0; index < spec.caseCount(); ++index) {
      const Case testCase = spec.readCase(index);
      INFO(testCase.name);
      if (testCase.config.training && testCase.config.batchesPerRun() == 1) {
        checkOpsOfCase(testCase, checked);
      }
    }
  }
  for (const OpDef* def : builtinRegistry().ops().all()) {
    const std::string type = fmt::format("{}.{}", def->domain, def->name);
    INFO(type << " has a gradient, but no case in specs/gradients");
    CHECK(
        (def->gradient == nullptr || def->name == "If" ||
         std::ranges::any_of(checked, [&](const std::string& key) { return key.starts_with(type + " "); })));
  }
}

} // namespace graphspec::runner
