// Arithmetic on two or more tensors, with broadcasting.

#include "engine/ops/defined_results.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/scalar_math.hpp"

namespace graphspec::ops {
namespace {

/// Whether an integer division can be left to the processor, which traps on the lowest value over -1.
template <typename T> bool isSafeDivisor(T divisor) {
  if (divisor == 0) {
    fail("integer division by zero");
  }
  return std::cmp_not_equal(divisor, -1);
}

constexpr auto quotient = []<typename T>(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return isSafeDivisor(b) ? a / b : negated(a);
  } else {
    return a / b;
  }
};

/// Has the sign of the dividend.
constexpr auto truncatedRemainder = []<typename T>(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return isSafeDivisor(b) ? a % b : 0;
  } else {
    return std::fmod(a, b);
  }
};

constexpr auto modulo = []<typename T>(T a, T b, T fmod) {
  const T rest = truncatedRemainder(a, b);
  if constexpr (std::is_floating_point_v<T>) {
    if (fmod == 0 && rest == 0) {
      return std::copysign(rest, b);
    }
  }
  return fmod == 0 && rest != 0 && isNegative(rest) != isNegative(b) ? rest + b : rest;
};

constexpr auto remainderDerivative = widenDerivative(
    [](const Symbols& s) { return std::pair(s.dy, s.dy * call("Round", (s.y - s.x) / s.input(1))); });

constexpr auto quotientDerivative = [](const Symbols& s) {
  const Term dx = s.dy / s.input(1);
  return std::pair(dx, -(dx * s.y));
};

/// The dividend's gradient alone is one op, which needs no wider type.
void buildDivGradient(GradientBuilder& g) {
  constexpr auto buildGradient = detail::differentiate<decltype(quotientDerivative)>;
  g.needs(1) ? differentiateWidened(g, buildGradient) : buildGradient(g);
}

void importMod(OnnxNode& node) {
  const DType dtype = node.builder.typeOf(node.inputs[0]).dtype;
  if (node.opset < 28 && isFloat(dtype) && !isSet(node.attributes, "fmod")) {
    fail("attribute 'fmod' must be 1 for {} inputs before opset 28", toString(dtype));
  }
}

constexpr auto power = []<typename T>(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    base = isNegative(exponent) ? quotient(T{1}, base) : base;
    T result = 1;
    for (auto bits = static_cast<uint64_t>(magnitude(exponent)); bits != 0; bits /= 2) {
      result = bits % 2 == 1 ? times(result, base) : result;
      base = times(base, base);
    }
    return result;
  } else {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  }
};

std::vector<TensorType> inferPow(const OpContext& op) {
  requireType(op, 0, Types::Numbers);
  requireType(op, 1, Types::Numbers);
  return {{.dtype = op.inputType(0).dtype, .shape = broadcastInputs(op)}};
}

void powKernel(const KernelContext& call) {
  const DType base = call.input(0).dtype();
  const DType exponent = call.input(1).dtype();
  const DType mixed = isFloat(base) || isFloat(exponent) ? DType::Double : DType::Int64;
  mapElements(rowKernels<Types::Numbers, 2>(power), base == exponent ? base : mixed, call.inputs(),
              call.output());
}

void powGradient(GradientBuilder& g) {
  const Symbols s = symbolsOf(g);
  const Tensor& exponent = g.graph()[g.input(1)];
  if (exponent.kind == TensorKind::Constant && exponent.type.elements() == 1) {
    const double n = exponent.value.toDoubles()[0];
    if (n != 0) {
      setGradient(g, 0, s.dy * ((n == 2 ? s.x : Term("Pow", {s.x, n - 1})) * n));
      return;
    }
  }
  // The formulas would give 0 times infinity at a base of 0, where the limits are 0.
  const Term n = g.cast(g.input(1), g.outputType().dtype);
  setGradient(g, 0, where(equal(n, 0), 0, s.dy * n * Term("Pow", {s.x, n - 1})));
  setGradient(g, 1, where(equal(s.x, 0) & call("Not", n < 0), 0, s.dy * s.y * call("Log", s.x)));
}

/// The derivative of a square, 2x, is exact in any type in which the square is finite.
void buildPowGradient(GradientBuilder& g) {
  const Tensor& exponent = g.graph()[g.input(1)];
  const bool isSquare = exponent.kind == TensorKind::Constant && exponent.value.toDoubles() == Reals{2};
  isSquare ? powGradient(g) : differentiateWidened(g, powGradient);
}

void addBinary(OpRegistry& registry) {
  registry.add(binary<Types::Numbers>({.name = "Add", .isDefined = hasNoIntegerOverflow}, plus,
                                      [](const Symbols& s) { return std::pair(s.dy, s.dy); }));
  registry.add(binary<Types::Numbers>({.name = "Sub", .isDefined = hasNoIntegerOverflow}, minus,
                                      [](const Symbols& s) { return std::pair(s.dy, -s.dy); }));
  registry.add(
      binary<Types::Numbers>({.name = "Mul", .isDefined = hasNoIntegerOverflow}, times,
                             [](const Symbols& s) { return std::pair(s.dy * s.input(1), s.dy * s.x); }));
  registry.add(binary<Types::Numbers>({.name = "Div", .gradient = buildDivGradient}, quotient));
  registry.add(binary<Types::Numbers>({.name = "Pow",
                                       .isDefined = hasNoIntegerOverflow,
                                       .infer = inferPow,
                                       .kernel = powKernel,
                                       .gradient = buildPowGradient},
                                      power));
  registry.add(binary<Types::Numbers>(
      {.name = "Mod", .since = 10, .attributes = {attribute("fmod", 0)}, .fromOnnx = importMod}, modulo,
      remainderDerivative));
  registry.add(binary<Types::Numbers>({.name = "Fmod",
                                       .domain = graphcoreDomain,
                                       .expandForExport =
                                           [](Builder& builder, const OpContext& op) {
                                             return builder.add("Mod", op.op().inputs, {{"fmod", 1}});
                                           }},
                                      truncatedRemainder, remainderDerivative));
}

/// Combines the inputs from left to right, in the compute type. It writes the output only once
/// every input has been read, since the output may be any of them.
Array combineInputs(const KernelContext& call, const RowKernels& kernels) {
  const DType wide = computeType(call.output().dtype());
  const Array total = Array::allocate({.dtype = wide, .shape = call.output().shape()});
  Array combined = call.input(0);
  for (const Array& input : call.inputs().subspan(1)) {
    mapElements(kernels, wide, std::array{combined, input}, total);
    combined = total;
  }
  return combined;
}

template <const auto& Formula> void variadicKernel(const KernelContext& call) {
  static constexpr RowKernels kernels = rowKernels<Types::Numbers, 2>(Formula);
  if (call.inputCount() == 2) {
    mapElements(kernels, call);
  } else {
    call.output().assign(combineInputs(call, kernels));
  }
}

void meanKernel(const KernelContext& call) {
  const Array sum = combineInputs(call, rowKernels<Types::Floats, 2>(plus));
  const Array count = Array::filled({.dtype = DType::Double}, static_cast<double>(call.inputCount()));
  mapElements(rowKernels<Types::Floats, 2>(quotient), sum.dtype(), std::array{sum, count}, call.output());
}

void setAllGradients(GradientBuilder& g, const Term& gradient) {
  for (size_t input = 0; input < g.inputCount(); ++input) {
    setGradient(g, input, gradient);
  }
}

/// Inputs that tie share the gradient equally.
void extremumGradient(GradientBuilder& g) {
  const Symbols s = symbolsOf(g);
  std::vector<Term> chosen;
  chosen.reserve(g.inputCount());
  for (size_t input = 0; input < g.inputCount(); ++input) {
    chosen.push_back(cast(equal(s.input(input), s.y), g.outputType().dtype));
  }
  const Term share = s.dy / Term("Sum", chosen);
  for (size_t input = 0; input < g.inputCount(); ++input) {
    setGradient(g, input, share * chosen[input]);
  }
}

template <Types Allowed>
OpDef variadic(std::string_view name, decltype(OpDef::kernel) kernel, decltype(OpDef::gradient) gradient) {
  return {.name = name,
          .inputs = {1, Arity::many},
          .elementwise = true,
          .isDefined = hasNoIntegerOverflow,
          .fromOnnx = fromEarlyOpset,
          .infer = inferBroadcast<Allowed>,
          .kernel = kernel,
          .gradient = gradient};
}

OpDef makeExtremumOp(std::string_view name, decltype(OpDef::kernel) kernel) {
  OpDef def = variadic<Types::Numbers>(name, kernel, extremumGradient);
  def.rounding = Rounding::Exact;
  def.branching = Branching::Comparison;
  def.isDefined = nullptr;
  return def;
}

void addVariadic(OpRegistry& registry) {
  registry.add(variadic<Types::Numbers>("Sum", variadicKernel<plus>,
                                        [](GradientBuilder& g) { setAllGradients(g, g.outputGradient()); }));
  registry.add(variadic<Types::Floats>("Mean", meanKernel, [](GradientBuilder& g) {
    setAllGradients(g, Term(g.outputGradient()) / static_cast<double>(g.inputCount()));
  }));
  registry.add(makeExtremumOp("Max", variadicKernel<larger>));
  registry.add(makeExtremumOp("Min", variadicKernel<smaller>));
}

} // namespace

void addArithmeticOps(OpRegistry& registry) {
  addBinary(registry);
  addVariadic(registry);
}

} // namespace graphspec::ops
