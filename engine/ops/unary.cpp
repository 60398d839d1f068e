// Mathematical functions of one element.

#include "engine/ops/defined_results.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/scalar_math.hpp"

#include <numbers>

namespace graphspec::ops {
namespace {

void addSignsAndRounding(OpRegistry& registry) {
  registry.add(
      unary<Types::Numbers>({.name = "Neg", .rounding = Rounding::Exact, .isDefined = hasNoIntegerOverflow},
                            negated, [](const Symbols& s) { return -s.dy; }));
  registry.add(unary<Types::Numbers>({.name = "Abs",
                                      .rounding = Rounding::Exact,
                                      .branching = Branching::Sign,
                                      .isDefined = hasNoIntegerOverflow},
                                     magnitude, [](const Symbols& s) { return s.dy * call("Sign", s.x); }));
  registry.add(unary<Types::Numbers>({.name = "Sign",
                                      .since = 9,
                                      .rounding = Rounding::Exact,
                                      .branching = Branching::Sign,
                                      .gradient = zeroGradient},
                                     []<typename T>(T x) { return x > 0           ? 1
                                                                  : isNegative(x) ? T(-1)
                                                                                  : x; }));
  registry.add(unary({.name = "Floor",
                      .rounding = Rounding::Exact,
                      .branching = Branching::Fraction,
                      .gradient = zeroGradient},
                     [](auto x) { return std::floor(x); }));
  registry.add(unary({.name = "Ceil",
                      .rounding = Rounding::Exact,
                      .branching = Branching::Fraction,
                      .gradient = zeroGradient},
                     [](auto x) { return std::ceil(x); }));
  registry.add(unary({.name = "Round",
                      .since = 11,
                      .rounding = Rounding::Exact,
                      .branching = Branching::Fraction,
                      .gradient = zeroGradient},
                     [](auto x) { return std::rint(x); }));
}

void addPowers(OpRegistry& registry) {
  registry.add(unary(
      {.name = "Exp"}, [](auto x) { return std::exp(x); }, [](const Symbols& s) { return s.dy * s.y; }));
  registry.add(unary(
      {.name = "Log"}, [](auto x) { return std::log(x); }, [](const Symbols& s) { return s.dy / s.x; }));
  registry.add(unary(
      {.name = "Expm1", .since = 29}, [](auto x) { return std::expm1(x); },
      [](const Symbols& s) { return s.dy * call("Exp", s.x); }));
  registry.add(unary(
      {.name = "Log1p", .since = 29}, [](auto x) { return std::log1p(x); },
      [](const Symbols& s) { return s.dy / (s.x + 1); }));
  registry.add(unary(
      {.name = "Sqrt"}, [](auto x) { return std::sqrt(x); },
      [](const Symbols& s) { return s.dy / (s.y * 2); }));
  registry.add(unary(
      {.name = "Reciprocal"}, [](auto x) { return 1 / x; },
      [](const Symbols& s) { return -s.dy * s.y * s.y; }));
  registry.add(unary(
      {.name = "Erf",
       .since = 9,
       .rounding = Rounding::Absolute,
       .isDefined = hasFloatResult,
       .infer = inferBroadcast<Types::Numbers>},
      [](auto x) { return std::erf(x); }, widenDerivative([](const Symbols& s) {
        return s.dy * (call("Exp", -s.x * s.x) * (2 * std::numbers::inv_sqrtpi));
      })));
}

void addTrigonometry(OpRegistry& registry) {
  registry.add(unary(
      {.name = "Sin", .since = 7}, [](auto x) { return std::sin(x); },
      [](const Symbols& s) { return s.dy * call("Cos", s.x); }));
  registry.add(unary(
      {.name = "Cos", .since = 7}, [](auto x) { return std::cos(x); },
      [](const Symbols& s) { return -s.dy * call("Sin", s.x); }));
  registry.add(unary(
      {.name = "Tan", .since = 7}, [](auto x) { return std::tan(x); },
      widenDerivative([](const Symbols& s) { return s.dy * (s.y * s.y + 1); })));
  registry.add(unary(
      {.name = "Asin", .since = 7}, [](auto x) { return std::asin(x); },
      widenDerivative([](const Symbols& s) { return s.dy / call("Sqrt", 1 - s.x * s.x); })));
  registry.add(unary(
      {.name = "Acos", .since = 7}, [](auto x) { return std::acos(x); },
      widenDerivative([](const Symbols& s) { return -s.dy / call("Sqrt", 1 - s.x * s.x); })));
  registry.add(unary(
      {.name = "Atan", .since = 7}, [](auto x) { return std::atan(x); },
      widenDerivative([](const Symbols& s) { return s.dy / (s.x * s.x + 1); })));
  registry.add(unary(
      {.name = "Sinh", .since = 9}, [](auto x) { return std::sinh(x); },
      [](const Symbols& s) { return s.dy * call("Cosh", s.x); }));
  registry.add(unary(
      {.name = "Cosh", .since = 9}, [](auto x) { return std::cosh(x); },
      [](const Symbols& s) { return s.dy * call("Sinh", s.x); }));
  registry.add(unary(
      {.name = "Asinh", .since = 9}, [](auto x) { return std::asinh(x); },
      widenDerivative([](const Symbols& s) { return s.dy / call("Cosh", s.y); })));
  registry.add(unary(
      {.name = "Acosh", .since = 9}, [](auto x) { return std::acosh(x); },
      widenDerivative([](const Symbols& s) { return s.dy / call("Sinh", s.y); })));
  registry.add(unary(
      {.name = "Atanh", .since = 9}, [](auto x) { return std::atanh(x); },
      widenDerivative([](const Symbols& s) { return s.dy / (1 - s.x * s.x); })));
}

TensorId scaleAsMul(Builder& builder, const OpContext& op) {
  const DType dtype = op.inputType(0).dtype;
  const TensorId x = builder.cast(op.op().inputs[0], isFloat(dtype) ? dtype : DType::Double);
  return builder.cast((Term(x) * op.attributes().real("scale")).build(builder, x), dtype);
}

} // namespace

void addUnaryOps(OpRegistry& registry) {
  addSignsAndRounding(registry);
  addPowers(registry);
  addTrigonometry(registry);
  registry.add(unary(
      {.name = "Scale",
       .domain = graphcoreDomain,
       .attributes = {attribute("scale", 1.0)},
       .isDefined = hasNoIntegerOverflow,
       .infer = inferBroadcast<Types::Numbers>,
       .expandForExport = scaleAsMul},
      [](auto x, auto scale) { return x * scale; },
      [](const Symbols& s) { return Term("Scale", {s.dy}, s.op.attributes()); }));
}

} // namespace graphspec::ops
