// Activation functions, and the fused gradients of the common ones. At a kink, the gradient is
// the one that PyTorch gives.

#include "engine/ops/activation.hpp"
#include "engine/ops/defined_results.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/scalar_math.hpp"

#include <numbers>

namespace graphspec::ops {
namespace {

constexpr auto leakyRelu = [](auto x, auto slope) { return isNegative(x) ? times(x, slope) : x; };

/// Exports a fused gradient, whose inputs are dy and a forward tensor, as ordinary ops.
template <Term (*Formula)(const OpContext&, const Term& dy, const Term& forward)>
TensorId unfuse(Builder& builder, const OpContext& op) {
  const std::vector<TensorId>& inputs = op.op().inputs;
  return Formula(op, inputs[0], inputs[1]).build(builder, inputs[0]);
}

Term reluGrad(const OpContext& /*op*/, const Term& dy, const Term& y) { return where(y > 0, dy, 0); }
Term sigmoidGrad(const OpContext& /*op*/, const Term& dy, const Term& y) { return dy * y * (1 - y); }
Term tanhGrad(const OpContext& /*op*/, const Term& dy, const Term& y) { return dy * (1 - y * y); }

void addWithFusedGradients(OpRegistry& registry) {
  registry.add(unary<Types::Numbers>(
      {.name = "Relu", .rounding = Rounding::Exact, .branching = Branching::Sign},
      [](auto x) { return isNegative(x) ? 0 : x; },
      [](const Symbols& s) { return Term("ReluGrad", {s.dy, s.y}); }));
  registry.add(binary({.name = "ReluGrad",
                       .domain = graphspecDomain,
                       .rounding = Rounding::Exact,
                       .expandForExport = unfuse<reluGrad>},
                      [](auto dy, auto y) { return y <= 0 ? 0 : dy; }));

  registry.add(unary({.name = "Sigmoid", .rounding = Rounding::Absolute}, sigmoid,
                     [](const Symbols& s) { return Term("SigmoidGrad", {s.dy, s.y}); }));
  registry.add(
      binary({.name = "SigmoidGrad", .domain = graphspecDomain, .expandForExport = unfuse<sigmoidGrad>},
             [](auto dy, auto y) { return dy * y * (1 - y); }));

  registry.add(unary(
      {.name = "Tanh", .rounding = Rounding::Absolute}, [](auto x) { return std::tanh(x); },
      [](const Symbols& s) { return Term("TanhGrad", {s.dy, s.y}); }));
  registry.add(binary({.name = "TanhGrad", .domain = graphspecDomain, .expandForExport = unfuse<tanhGrad>},
                      [](auto dy, auto y) { return dy * (1 - y * y); }));
}

// Gelu(x) = x P(x), where P is the normal distribution function or its approximation
// (1 + tanh(u)) / 2 = sigmoid(2u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
constexpr double sqrtHalf = std::numbers::sqrt2 / 2;
constexpr double peakDensity = std::numbers::inv_sqrtpi * sqrtHalf;
constexpr double geluLinear = 4 * peakDensity;
constexpr double geluCubic = geluLinear * 0.044715;

template <typename T> T normalCdf(T x) { return std::erfc(x * T(-sqrtHalf)) / 2; }
template <typename T> T approximateCdf(T x) { return sigmoid(x * (x * x * T(geluCubic) + T(geluLinear))); }

constexpr auto exactGelu = [](auto x) { return x * normalCdf(x); };
constexpr auto tanhGelu = [](auto x) { return x * approximateCdf(x); };

constexpr auto exactGeluGrad = []<typename T>(T dy, T x) {
  return dy * (normalCdf(x) + x * std::exp(-x * x / 2) * T(peakDensity));
};

constexpr auto tanhGeluGrad = []<typename T>(T dy, T x) {
  const T p = approximateCdf(x);
  // Where `p` is 0 or 1, `x * x` may overflow, so it is not formed.
  const T slope = x * p * (1 - p);
  return dy * (p + slope * x * x * T(3 * geluCubic) + slope * T(geluLinear));
};

bool approximates(const OpContext& op) { return choice(op, "approximate", {"none", "tanh"}) == 1; }

Term geluGrad(const OpContext& op, const Term& dy, const Term& x) {
  const Term square = x * x;
  if (approximates(op)) {
    const Term p = call("Sigmoid", x * (square * geluCubic + geluLinear));
    return dy * (p + x * p * (1 - p) * (square * (3 * geluCubic) + geluLinear));
  }
  return dy * ((call("Erf", x * sqrtHalf) + 1) * 0.5 + x * call("Exp", square * -0.5) * peakDensity);
}

/// Gelu or its gradient: an op whose attribute `approximate` picks one of two formulas.
template <size_t Inputs, typename Exact, typename Approximate>
OpDef withApproximation(OpDef def, Exact exact, Approximate /*approximate*/) {
  def.attributes = {attribute("approximate", "none")};
  def.infer = [](const OpContext& op) {
    approximates(op);
    return inferBroadcast<Types::Floats>(op);
  };
  def.kernel = [](const KernelContext& call) {
    mapElements(approximates(call) ? rowKernels<Types::Floats, Inputs>(Approximate{})
                                   : rowKernels<Types::Floats, Inputs>(Exact{}),
                call);
  };
  return elementwise<Types::Floats, Inputs>(std::move(def), exact);
}

void addGelus(OpRegistry& registry) {
  registry.add(withApproximation<1>({.name = "Gelu",
                                     .since = 20,
                                     .rounding = Rounding::Gated,
                                     .gradient =
                                         [](GradientBuilder& g) {
                                           g.set(0, g.add("GeluGrad", {g.outputGradient(), g.input(0)},
                                                          g.attributes()));
                                         }},
                                    exactGelu, tanhGelu));
  registry.add(withApproximation<2>({.name = "GeluGrad",
                                     .domain = graphspecDomain,
                                     .rounding = Rounding::Gated,
                                     .expandForExport = unfuse<geluGrad>},
                                    exactGeluGrad, tanhGeluGrad));
  registry.add(unary(
      {.name = "Gelu",
       .domain = graphcoreDomain,
       .rounding = Rounding::Gated,
       .expandForExport =
           [](Builder& builder, const OpContext& op) {
             return builder.add("Gelu", op.op().inputs, {{"approximate", "tanh"}});
           }},
      tanhGelu, [](const Symbols& s) { return Term("GeluGrad", {s.dy, s.x}, {{"approximate", "tanh"}}); }));
}

/// Before opset 7, a list of slopes has one for each channel.
void preluFromOnnx(OnnxNode& node) {
  if (node.opset < 7 && node.builder.shapeOf(node.inputs[0]).size() > 2 &&
      node.builder.shapeOf(node.inputs[1]).size() == 1) {
    node.attributes.set("broadcast", 1);
    node.attributes.set("axis", 1);
  }
  fromEarlyOpset(node);
}

std::vector<TensorType> inferPRelu(const OpContext& op) {
  requireSameTypes(op, Types::Numbers);
  if (broadcastInputs(op) != op.inputShape(0)) {
    fail("the slope's shape {} does not broadcast to the input's {}", toString(op.inputShape(1)),
         toString(op.inputShape(0)));
  }
  return {op.inputType(0)};
}

void addPiecewiseLinear(OpRegistry& registry) {
  registry.add(
      unary({.name = "LeakyRelu", .attributes = {attribute("alpha", 0.01F)}, .branching = Branching::Sign},
            leakyRelu, [](const Symbols& s) { return where(s.x > 0, s.dy, s.dy * s.real("alpha")); }));
  registry.add(binary<Types::Numbers>({.name = "PRelu",
                                       .branching = Branching::Sign,
                                       .isDefined = hasNoIntegerOverflow,
                                       .fromOnnx = preluFromOnnx,
                                       .infer = inferPRelu},
                                      leakyRelu, [](const Symbols& s) {
                                        const Term positive = s.x > 0;
                                        return std::pair(where(positive, s.dy, s.dy * s.input(1)),
                                                         where(positive, 0, s.dy * s.x));
                                      }));
  registry.add(unary(
      {.name = "ThresholdedRelu",
       .since = 10,
       .attributes = {attribute("alpha", 1.0)},
       .rounding = Rounding::Exact},
      [](auto x, auto alpha) { return x > alpha ? x : 0; },
      [](const Symbols& s) { return where(s.x > s.real("alpha"), s.dy, 0); }));
  registry.add(unary(
      {.name = "Shrink",
       .since = 9,
       .attributes = {attribute("lambd", 0.5), attribute("bias", 0.0)},
       .infer = inferBroadcast<Types::Numbers>},
      [](auto x, auto lambd, auto bias) { return x < -lambd  ? x + bias
                                                 : x > lambd ? x - bias
                                                             : 0; },
      [](const Symbols& s) { return where(call("Abs", s.x) > s.real("lambd"), s.dy, 0); }));
  registry.add(unary(
      {.name = "HardSigmoid", .attributes = {attribute("alpha", 0.2F), attribute("beta", 0.5)}}, hardSigmoid,
      [](const Symbols& s) { return where((s.y > 0) & (s.y < 1), s.dy * s.real("alpha"), 0); }));
}

/// Before opset 6, the defaults of `alpha` and `gamma` have only four decimals.
void importSelu(OnnxNode& node) {
  for (const auto& [name, value] : {std::pair("alpha", 1.6732F), std::pair("gamma", 1.0507F)}) {
    if (node.opset < 6 && !node.attributes.has(name)) {
      node.attributes.set(name, double{value});
    }
  }
}

void addExponentialUnits(OpRegistry& registry) {
  registry.add(unary(
      {.name = "Elu",
       .attributes = {attribute("alpha", 1.0)},
       .rounding = Rounding::Absolute,
       .branching = Branching::Sign},
      [](auto x, auto alpha) { return x < 0 ? alpha * std::expm1(x) : x; },
      [](const Symbols& s) { return where(s.x > 0, s.dy, s.dy * call("Exp", s.x) * s.real("alpha")); }));
  registry.add(unary(
      {.name = "Celu",
       .since = 12,
       .attributes = {attribute("alpha", 1.0)},
       .rounding = Rounding::Absolute,
       .branching = Branching::Sign},
      [](auto x, auto alpha) { return x < 0 ? alpha * std::expm1(x / alpha) : x; },
      [](const Symbols& s) { return where(s.x > 0, s.dy, s.dy * call("Exp", s.x / s.real("alpha"))); }));
  registry.add(unary(
      {.name = "Selu",
       .attributes = {attribute("alpha", 1.6732632F), attribute("gamma", 1.050701F)},
       .rounding = Rounding::Absolute,
       .branching = Branching::Sign,
       .fromOnnx = importSelu},
      [](auto x, auto alpha, auto gamma) { return gamma * (x < 0 ? alpha * std::expm1(x) : x); },
      [](const Symbols& s) {
        return s.dy * where(s.x > 0, 1, call("Exp", s.x) * s.real("alpha")) * s.real("gamma");
      }));
}

void addSmooth(OpRegistry& registry) {
  registry.add(unary({.name = "Softplus", .rounding = Rounding::Absolute}, softplus,
                     [](const Symbols& s) { return s.dy * call("Sigmoid", s.x); }));
  registry.add(unary(
      {.name = "Softsign"}, [](auto x) { return x / (1 + std::abs(x)); },
      [](const Symbols& s) {
        const Term divisor = call("Abs", s.x) + 1;
        return s.dy / divisor / divisor;
      }));
}

/// The input times a function of itself.
void addGated(OpRegistry& registry) {
  registry.add(unary(
      {.name = "Swish", .since = 24, .attributes = {attribute("alpha", 1.0)}, .rounding = Rounding::Gated},
      [](auto x, auto alpha) { return x * sigmoid(alpha * x); }, widenDerivative([](const Symbols& s) {
        const Term scaled = s.x * s.real("alpha");
        const Term gate = call("Sigmoid", scaled);
        return s.dy * gate * (scaled * (1 - gate) + 1);
      })));
  registry.add(unary(
      {.name = "HardSwish", .since = 14, .rounding = Rounding::Gated},
      []<typename T>(T x) { return x * hardSigmoid(x, T{1} / 6, T{0.5}); },
      [](const Symbols& s) { return where(s.x > -3, where(s.x < 3, s.dy * (s.x / 3 + 0.5), s.dy), 0); }));
  registry.add(unary(
      {.name = "Mish", .since = 18, .rounding = Rounding::Gated},
      [](auto x) { return x * std::tanh(softplus(x)); }, widenDerivative([](const Symbols& s) {
        const Term gate = call("Tanh", call("Softplus", s.x));
        return s.dy * (gate + s.x * call("Sigmoid", s.x) * (1 - gate * gate));
      })));
}

} // namespace

void addActivationOps(OpRegistry& registry) {
  addWithFusedGradients(registry);
  addGelus(registry);
  addPiecewiseLinear(registry);
  addExponentialUnits(registry);
  addSmooth(registry);
  addGated(registry);
}

} // namespace graphspec::ops
