// Ops that pick each output element from among their inputs.

#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/scalar_math.hpp"

namespace graphspec::ops {
namespace {

std::vector<TensorType> inferWhere(const OpContext& op) {
  requireType(op, 0, Types::Bool);
  return {{.dtype = requireSameTypes(op, Types::All, 1), .shape = broadcastInputs(op)}};
}

void whereKernel(const KernelContext& call) {
  const Shape& shape = call.outputShape();
  const auto spread = [&](size_t input) { return Layout::dense(call.inputShape(input)).broadcastTo(shape); };
  const std::array layouts{spread(0), spread(1), spread(2), Layout::dense(shape)};
  const bool* condition = call.input(0).span<const bool>().data();
  visitDType(call.output().bits().dtype(), [&]<typename T> {
    const T* then = call.input(1).bits().span<const T>().data();
    const T* otherwise = call.input(2).bits().span<const T>().data();
    T* output = call.output().bits().span<T>().data();
    forEachRow(layouts, [=](auto at, auto step, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        const std::array options{otherwise[at[2] + i * step[2]], then[at[1] + i * step[1]]};
        output[at[3] + i] = options[condition[at[0] + i * step[0]]];
      }
    });
  });
}

void whereGradient(GradientBuilder& g) {
  setGradient(g, 1, where(g.input(0), g.outputGradient(), 0));
  setGradient(g, 2, where(g.input(0), 0, g.outputGradient()));
}

constexpr size_t lowerBound = 1;
constexpr size_t upperBound = 2;

/// Before opset 11 the bounds are attributes, whose defaults are the finite limits of `float`.
void clipFromOnnx(OnnxNode& node) {
  if (node.opset >= 11 || node.inputs.size() != 1) {
    return;
  }
  constexpr double limit = std::numeric_limits<float>::max();
  const DType dtype = node.builder.typeOf(node.inputs[0]).dtype;
  for (const auto& [input, name] : {std::pair(lowerBound, "min"), std::pair(upperBound, "max")}) {
    // In a narrower type, the default bound would round to infinity.
    if (!node.attributes.has(name) && (dtype == DType::Float || dtype == DType::Double)) {
      node.attributes.set(name, input == lowerBound ? -limit : limit);
    }
    if (node.attributes.has(name)) {
      node.inputs.resize(input, TensorId::None);
      node.inputs.push_back(node.builder.scalar(node.attributes.real(name), node.inputs[0]));
      node.attributes.erase(name);
    }
  }
}

std::vector<TensorType> inferClip(const OpContext& op) {
  requireSameTypes(op, Types::Numbers);
  for (const size_t bound : {lowerBound, upperBound}) {
    // Exporters also write a bound as a list of one.
    if (op.hasInput(bound) && (op.inputShape(bound) != Shape{1} || op.inputShape(0).empty())) {
      requireShape(op, bound, {});
    }
  }
  return {op.inputType(0)};
}

void clipKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    using Limits = std::numeric_limits<T>;
    const auto bound = [&](size_t input, T absent) {
      return wide.hasInput(input) ? wide.input(input).span<const T>()[0] : absent;
    };
    const T low = bound(lowerBound, Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
    const T high = bound(upperBound, Limits::has_infinity ? Limits::infinity() : Limits::max());
    std::ranges::transform(wide.input(0).span<const T>(), wide.output().span<T>().begin(),
                           [=](T x) { return smaller(larger(x, low), high); });
  });
}

/// The gradient goes to x wherever it is the result, at the bounds too, and otherwise to a bound.
void clipGradient(GradientBuilder& g) {
  const Symbols s = symbolsOf(g);
  Term rest = s.dy;
  if (g.hasInput(upperBound)) {
    const Term raised = g.hasInput(lowerBound) ? Term("Max", {s.x, s.input(lowerBound)}) : s.x;
    const Term above = raised > s.input(upperBound);
    setGradient(g, upperBound, where(above, rest, 0));
    rest = where(above, 0, rest);
  }
  if (g.hasInput(lowerBound)) {
    const Term below = s.x < s.input(lowerBound);
    setGradient(g, lowerBound, where(below, rest, 0));
    rest = where(below, 0, rest);
  }
  setGradient(g, 0, rest);
}

std::vector<TensorType> inferTrilu(const OpContext& op) {
  requireRank(op, 0, 2, maxRank);
  if (op.hasInput(1) && (op.inputType(1).dtype != DType::Int64 || op.inputType(1).elements() != 1)) {
    fail("the diagonal k must be one int64, not {}", toString(op.inputType(1)));
  }
  return {op.inputType(0)};
}

void triluKernel(const KernelContext& call) {
  const Array& output = call.output();
  const int64_t rows = output.shape().end()[-2];
  const int64_t columns = output.shape().back();
  const int64_t k = call.hasInput(1) ? std::clamp(call.input(1).toInts()[0], -rows, columns) : 0;
  const bool upper = call.attributes().flag("upper");
  const auto width = static_cast<int64_t>(byteWidth(output.dtype()));
  output.assign(call.input(0));
  for (int64_t row = 0; row < output.elements() / columns; ++row) {
    const int64_t edge = std::clamp<int64_t>(row % rows + k + (upper ? 0 : 1), 0, columns);
    std::byte* start = output.data() + row * columns * width;
    std::fill(start + (upper ? 0 : edge) * width, start + (upper ? edge : columns) * width, std::byte{0});
  }
}

void triluGradient(GradientBuilder& g) {
  std::vector<TensorId> inputs = g.op().inputs;
  inputs[0] = g.outputGradient();
  g.set(0, g.add("Trilu", std::move(inputs), g.attributes()));
}

} // namespace

void addSelectOps(OpRegistry& registry) {
  registry.add({.name = "Where",
                .since = 9,
                .inputs = {3},
                .elementwise = true,
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .branching = Branching::Condition,
                .infer = inferWhere,
                .kernel = whereKernel,
                .gradient = whereGradient});
  registry.add({.name = "Clip",
                .inputs = {1, 3},
                .elementwise = true,
                .rounding = Rounding::Exact,
                .branching = Branching::Comparison,
                .fromOnnx = clipFromOnnx,
                .infer = inferClip,
                .kernel = clipKernel,
                .gradient = clipGradient});
  registry.add({.name = "Trilu",
                .since = 14,
                .inputs = {1, 2},
                .attributes = {attribute("upper", 1)},
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferTrilu,
                .kernel = triluKernel,
                .gradient = triluGradient});
}

} // namespace graphspec::ops
