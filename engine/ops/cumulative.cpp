// Running sums and products along one axis.

#include "engine/ops/define.hpp"
#include "engine/ops/defined_results.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/scalar_math.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/widened_gradient.hpp"

namespace graphspec::ops {
namespace {

std::vector<TensorType> inferCumulative(const OpContext& op) {
  requireType(op, 0, Types::Numbers);
  axisOf(op);
  return {op.inputType(0)};
}

template <const auto& Combine, int Neutral> void cumulativeKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const size_t axis = axisOf(wide);
    const int64_t length = wide.outputShape()[axis];
    const int64_t stride = Layout::dense(wide.outputShape()).strides[axis];
    const bool exclusive = wide.attributes().flag("exclusive");
    const bool reverse = wide.attributes().flag("reverse");
    const std::span<const T> x = wide.input(0).span<const T>();
    const std::span<T> y = wide.output().span<T>();
    for (int64_t run = 0; run < wide.output().elements() / length; ++run) {
      const int64_t start = run / stride * stride * length + run % stride;
      Total<T> total = Neutral;
      for (int64_t step = 0; step < length; ++step) {
        const int64_t at = start + (reverse ? length - 1 - step : step) * stride;
        const Total<T> next = Combine(total, Total<T>{x[at]});
        y[at] = static_cast<T>(exclusive ? total : next);
        total = next;
      }
    }
  });
}

/// For each input element, the sum of `terms` over the output elements that it is part of.
Term sumOverReaders(const OpContext& op, const Term& terms) {
  Attributes attributes = op.attributes();
  attributes.set("reverse", int64_t{!attributes.flag("reverse")});
  return {"CumSum", {terms}, std::move(attributes)};
}

/// Up to a run's first zero, each product is divided by the element. The first zero gets the
/// products with itself left out, and later elements get nothing.
void cumProdGradient(GradientBuilder& g) {
  const Symbols s = symbolsOf(g);
  Attributes earlier = g.attributes();
  earlier.set("exclusive", 1);
  const Term zero = equal(s.x, 0);
  const Term afterZero = Term("CumSum", {cast(zero, g.outputType().dtype)}, std::move(earlier)) > 0;
  const Term patched = where(zero & call("Not", afterZero), 1, s.x);
  const Term atZero = sumOverReaders(g, s.dy * Term("CumProd", {patched}, g.attributes()));
  setGradient(g, 0, where(afterZero, 0, where(zero, atZero, sumOverReaders(g, s.dy * s.y) / s.x)));
}

OpDef cumulative(OpDef def) {
  def.attributes = {operand(1, attribute("axis", AttributeKind::Int)), attribute("exclusive", 0),
                    attribute("reverse", 0)};
  def.infer = inferCumulative;
  return def;
}

} // namespace

void addCumulativeOps(OpRegistry& registry) {
  registry.add(cumulative(
      {.name = "CumSum",
       .since = 11,
       .isDefined = hasNoIntegerOverflow,
       .kernel = cumulativeKernel<plus, 0>,
       .gradient = [](GradientBuilder& g) { setGradient(g, 0, sumOverReaders(g, g.outputGradient())); }}));
  registry.add(cumulative({.name = "CumProd",
                           .since = 26,
                           .isDefined = hasNoIntegerOverflow,
                           .kernel = cumulativeKernel<times, 1>,
                           .gradient = buildWidenedGradient<cumProdGradient, DType::Double>}));
}

} // namespace graphspec::ops
