#include "engine/ops/defined_results.hpp"
#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/standardize.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/widened_gradient.hpp"

#include <cmath>

// Normalisations without parameters.
namespace graphspec::ops {
namespace {

std::vector<TensorType> inferLpNorm(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  axisOf(op);
  if (const int64_t p = op.attributes().integer("p"); p != 1 && p != 2) {
    fail("attribute 'p' is {}, but must be 1 or 2", p);
  }
  return {op.inputType(0)};
}

void lpNormKernel(const KernelContext& call) {
  const bool squares = call.attributes().integer("p") == 2;
  std::vector<double> x = call.input(0).toDoubles();
  forEachLane({call.inputShape(0), axisOf(call)}, [&](const Lane& lane) {
    double sum = 0;
    for (int64_t i = 0; i < lane.length; ++i) {
      sum += squares ? x[lane[i]] * x[lane[i]] : std::abs(x[lane[i]]);
    }
    const double norm = squares ? std::sqrt(sum) : sum;
    for (int64_t i = 0; i < lane.length; ++i) {
      x[lane[i]] = norm == 0 ? 0 : x[lane[i]] / norm;
    }
  });
  store(x, call.output());
}

/// Divides by a norm or a deviation, and gives 0 where that is 0.
Term divideOrZero(const Term& dividend, const Term& divisor) {
  return where(equal(divisor, 0), 0, dividend / divisor);
}

void lpNormGradient(GradientBuilder& builder) {
  const auto [op, x, y, dy] = symbolsOf(builder);
  const bool squares = op.attributes().integer("p") == 2;
  const Attributes along{{"axes", Ints{op.attributes().integer("axis")}}};
  const Term norm(squares ? "ReduceL2" : "ReduceL1", {x}, along);
  const Term overlap("ReduceSum", {dy * y}, along);
  setGradient(builder, 0, divideOrZero(dy - (squares ? y : call("Sign", y)) * overlap, norm));
}

Grouping meanVarianceGrouping(const OpContext& op) {
  const Shape& shape = op.inputShape(0);
  const Ints& axes = op.attributes().ints("axes");
  Shape statistics = axes.empty() ? Shape(shape.size(), 1) : shape;
  for (const int64_t axis : axes) {
    statistics[resolveAxis(axis, shape.size())] = 1;
  }
  return {.shape = shape, .statistics = statistics};
}

std::vector<TensorType> inferMeanVariance(const OpContext& op) {
  return {{requireSameTypes(op, Types::Floats), meanVarianceGrouping(op).shape}};
}

void meanVarianceKernel(const KernelContext& call) {
  runWidened(call, [](const KernelContext& wide) {
    const Grouping grouping = meanVarianceGrouping(wide);
    const Moments moments = measure(grouping, wide.input(0));
    // ONNX adds epsilon to the standard deviation, not to the variance.
    const double epsilon = wide.attributes().real("epsilon");
    std::vector<double> factor(moments.variance.size());
    std::ranges::transform(moments.variance, factor.begin(),
                           [&](double variance) { return 1 / (std::sqrt(variance) + epsilon); });
    standardize(grouping, wide.input(0), moments.mean, factor, Array::filled({}, 1), wide.output());
  });
}

void meanVarianceGradient(GradientBuilder& builder) {
  const auto [op, x, y, dy] = symbolsOf(builder);
  const Attributes axes{{"axes", op.attributes().ints("axes")}};
  const auto mean = [&](const Term& terms) { return Term("ReduceMean", {terms}, axes); };
  const Term centered = x - mean(x);
  const Term deviation = call("Sqrt", mean(centered * centered));
  setGradient(builder, 0,
              (dy - mean(dy)) / (deviation + op.attributes().real("epsilon")) -
                  y * divideOrZero(mean(dy * y), deviation));
}

/// Local response normalisation: `y = x * base^-beta`, where the base grows with the squares of
/// neighbouring channels.
class LocalResponse {
public:
  explicit LocalResponse(const OpContext& op)
      : split_(op.inputShape(0), 1), size_(op.attributes().integer("size")),
        weight_(op.attributes().real("alpha") / static_cast<double>(size_)),
        beta_(op.attributes().real("beta")), bias_(op.attributes().real("bias")) {}

  [[nodiscard]] Reals forward(Reals x) const {
    std::ranges::transform(x, bases(x), x.begin(),
                           [&](double value, double base) { return value * std::pow(base, -beta_); });
    return x;
  }

  [[nodiscard]] Reals backward(const Reals& dy, const Reals& x) const {
    const Reals base = bases(x);
    Reals dx(x.size());
    Reals viaBase(x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      dx[i] = dy[i] * std::pow(base[i], -beta_);
      viaBase[i] = -beta_ * dx[i] * x[i] / base[i];
    }
    forEachNeighbour([&](int64_t own, int64_t other) { dx[other] += 2 * weight_ * x[other] * viaBase[own]; });
    return dx;
  }

private:
  [[nodiscard]] Reals bases(const Reals& x) const {
    Reals base(x.size(), bias_);
    forEachNeighbour([&](int64_t own, int64_t other) { base[own] += weight_ * x[other] * x[other]; });
    return base;
  }

  template <typename Visit> void forEachNeighbour(const Visit& visit) const {
    forEachLane(split_, [&](const Lane& lane) {
      for (int64_t channel = 0; channel < lane.length; ++channel) {
        const int64_t last = std::min(channel + size_ / 2, lane.length - 1);
        for (int64_t other = std::max<int64_t>(channel - (size_ - 1) / 2, 0); other <= last; ++other) {
          visit(lane[channel], lane[other]);
        }
      }
    });
  }

  AxisSplit split_;
  int64_t size_;
  double weight_;
  double beta_;
  double bias_;
};

std::vector<TensorType> inferLrn(const OpContext& op) {
  requireSameTypes(op, Types::Floats);
  requireRank(op, 0, 2, maxRank);
  requireShape(op, op.inputCount() - 1, op.inputShape(0));
  if (const int64_t size = op.attributes().integer("size"); size < 1) {
    fail("attribute 'size' is {}, but must be at least 1", size);
  }
  return {op.inputType(0)};
}

void lrnKernel(const KernelContext& call) {
  store(LocalResponse(call).forward(call.input(0).toDoubles()), call.output());
}

void lrnGradKernel(const KernelContext& call) {
  const Reals dx = LocalResponse(call).backward(call.input(0).toDoubles(), call.input(1).toDoubles());
  store(dx, call.output());
}

void lrnGradient(GradientBuilder& builder) {
  builder.set(0, builder.add("LRNGrad", {builder.outputGradient(), builder.input(0)}, builder.attributes()));
}

} // namespace

void addPlainNormOps(OpRegistry& registry) {
  registry.add({.name = "LpNormalization",
                .attributes = {attribute("axis", -1), attribute("p", 2)},
                .isDefined = hasNoOverflowInSquares,
                .infer = inferLpNorm,
                .kernel = lpNormKernel,
                .gradient = buildWidenedGradient<lpNormGradient>});
  registry.add({.name = "MeanVarianceNormalization",
                .since = 9,
                .attributes = {attribute("axes", Ints{0, 2, 3}), attribute("epsilon", double{1e-9F})},
                .isDefined = hasNoOverflowInSquares,
                .infer = inferMeanVariance,
                .kernel = meanVarianceKernel,
                .gradient = buildWidenedGradient<meanVarianceGradient>});
  const std::vector<AttributeDef> response{attribute("size", AttributeKind::Int),
                                           attribute("alpha", double{1e-4F}), attribute("beta", 0.75),
                                           attribute("bias", 1.0)};
  registry.add({.name = "LRN",
                .attributes = response,
                .infer = inferLrn,
                .kernel = lrnKernel,
                .gradient = lrnGradient});
  registry.add({.name = "LRNGrad",
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = response,
                .infer = inferLrn,
                .kernel = lrnGradKernel});
}

} // namespace graphspec::ops
