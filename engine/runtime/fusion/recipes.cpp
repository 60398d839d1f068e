#include "engine/runtime/fusion/recipes.hpp"

#include <cmath>

namespace graphspec::runtime {
namespace {

using Value = Formula::Value;

void direct(const Ingredients& op) {
  std::vector<Value> inputs(op.instruction.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = op.input(index);
  }
  op.yield(op.formula.apply(op.instruction.type(), std::move(inputs)));
}

void copy(const Ingredients& op) { op.yield(op.input(0)); }

void cast(const Ingredients& op) {
  op.yield(op.instruction.outputs[0].dtype == DType::Bool ? op.formula.apply("isNonZero", {op.input(0)})
                                                          : op.input(0));
}

void fold(const Ingredients& op, std::string_view function) {
  Value result = op.input(0);
  for (size_t index = 1; index < op.instruction.inputs.size(); ++index) {
    result = op.formula.apply(function, {result, op.input(index)});
  }
  op.yield(result);
}

void clip(const Ingredients& op) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto bound = [&](size_t index, double absent) {
    return op.instruction.hasInput(index) ? op.input(index) : op.formula.scalar(absent);
  };
  const auto mayBeNan = [&](const View& limit) {
    return limit &&
           op.steps.constantValue(limit).transform([](double x) { return std::isnan(x); }).value_or(true);
  };
  const Value low = bound(1, -infinity);
  const Value high = bound(2, infinity);
  Formula& f = op.formula;
  op.yield(std::ranges::any_of(std::span(op.instruction.inputs).subspan(1), mayBeNan)
               ? f.apply("minimum", {f.apply("maximum", {op.input(0), low}), high})
               : f.apply("clip", {op.input(0), low, high}));
}

Value hardSigmoid(const Ingredients& op, Value slope, Value offset) {
  Formula& f = op.formula;
  return f.apply("clip", {f.multiplyAdd(op.input(0), slope, offset), f.scalar(0), f.scalar(1)});
}

void hardSwish(const Ingredients& op) {
  Formula& f = op.formula;
  const Value gate = hardSigmoid(op, f.scalar(1.0 / 6), f.scalar(0.5));
  op.yield(f.multiply(op.input(0), gate));
}

void swish(const Ingredients& op) {
  Formula& f = op.formula;
  const Value x = op.input(0);
  op.yield(f.multiply(x, f.apply("Sigmoid", {f.multiply(x, op.attribute("alpha"))})));
}

/// The Gelu of ai.graphcore has no attribute, and is the tanh form.
bool approximates(const Ingredients& op) {
  const Attributes& attributes = op.instruction.attributes();
  return !attributes.has("approximate") || attributes.string("approximate") == "tanh";
}

void gelu(const Ingredients& op) {
  op.yield(op.formula.apply(approximates(op) ? "geluTanh" : "gelu", {op.input(0)}));
}

void geluGrad(const Ingredients& op) {
  const Value slope = op.formula.apply(approximates(op) ? "geluTanhSlope" : "geluSlope", {op.input(1)});
  op.yield(op.formula.multiply(op.input(0), slope));
}

/// The exponent of a Pow if it is a constant that a few multiplications reach, and otherwise 0.
int smallExponent(const StepBuilder& steps, const Instruction& pow) {
  const double value = steps.constantValue(pow.inputs[1]).value_or(0);
  return std::ranges::contains(std::array{1.0, 2.0, 3.0, 4.0}, value) ? static_cast<int>(value) : 0;
}

void power(const Ingredients& op) {
  Value result = op.input(0);
  for (int factors = smallExponent(op.steps, op.instruction); factors > 1; --factors) {
    result = op.formula.multiply(result, op.input(0));
  }
  op.yield(result);
}

const std::map<std::string_view, Recipe>& recipes() {
  static const std::map<std::string_view, Recipe> all{
      {"Cast", cast},
      {"Clip", clip},
      {"Gelu", gelu},
      {"GeluGrad", geluGrad},
      {"HardSigmoid",
       [](const Ingredients& op) { op.yield(hardSigmoid(op, op.attribute("alpha"), op.attribute("beta"))); }},
      {"HardSwish", hardSwish},
      {"LeakyRelu",
       [](const Ingredients& op) {
         op.yield(op.formula.apply("PRelu", {op.input(0), op.attribute("alpha")}));
       }},
      {"Max", [](const Ingredients& op) { fold(op, "maximum"); }},
      {"Min", [](const Ingredients& op) { fold(op, "minimum"); }},
      {"Scale",
       [](const Ingredients& op) { op.yield(op.formula.multiply(op.input(0), op.attribute("scale"))); }},
      {"Sum", [](const Ingredients& op) { fold(op, "Add"); }},
      {"Swish", swish},
  };
  return all;
}

} // namespace

Recipe findRecipe(const StepBuilder& steps, const Instruction& instruction) {
  const auto fits = [](const View& view) { return view.dtype == DType::Float || view.dtype == DType::Bool; };
  if (!std::ranges::all_of(instruction.outputs, fits)) {
    return nullptr;
  }
  if (instruction.is("Pow")) {
    return smallExponent(steps, instruction) > 0 ? power : nullptr;
  }
  if (!std::ranges::all_of(instruction.inputs, fits)) {
    return nullptr;
  }
  if (instruction.op == nullptr) {
    return copy;
  }
  if (const auto found = recipes().find(instruction.type()); found != recipes().end()) {
    return found->second;
  }
  return simd::findMapFunction(instruction.type()) == nullptr ? nullptr : direct;
}

} // namespace graphspec::runtime
