// Ops that reduce axes to one element. Sums and products of floats are taken in double.

#include "engine/ops/define.hpp"
#include "engine/ops/defined_results.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/scalar_math.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/widened_gradient.hpp"

#include <numeric>

namespace graphspec::ops {
namespace {

/// For each axis of the input, whether it is reduced.
std::vector<bool> reducedAxes(const OpContext& op) {
  const Attributes& attributes = op.attributes();
  const size_t rank = op.inputType(0).rank();
  const Ints axes = attributes.has("axis") ? Ints{attributes.integer("axis")} : attributes.intsOr("axes", {});
  std::vector<bool> reduced(rank, axes.empty() && !attributes.flag("noop_with_empty_axes"));
  for (const size_t axis : resolveAxes(axes, rank)) {
    reduced[axis] = true;
  }
  return reduced;
}

Shape reducedShape(const OpContext& op, bool keepDims) {
  const std::vector<bool> reduced = reducedAxes(op);
  Shape shape;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis] || keepDims) {
      shape.push_back(reduced[axis] ? 1 : op.inputShape(0)[axis]);
    }
  }
  return shape;
}

template <Types Allowed> std::vector<TensorType> inferReduction(const OpContext& op) {
  return {
      {.dtype = requireSameTypes(op, Allowed), .shape = reducedShape(op, op.attributes().flag("keepdims"))}};
}

/// The input with its reduced axes last, so that what each output element reduces is one run.
Array gatherRuns(const KernelContext& call) {
  const Array& input = call.input(0);
  const std::vector<bool> reduced = reducedAxes(call);
  Ints order(reduced.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_partition(order, [&](int64_t axis) { return !reduced[axis]; });
  const Layout layout = Layout::dense(input.shape()).permuted(order);
  if (layout.isContiguous()) {
    return input;
  }
  Array runs = Array::allocate({.dtype = input.dtype(), .shape = layout.shape});
  copyElements(input.data(), layout, runs.data(), Layout::dense(layout.shape), byteWidth(input.dtype()));
  return runs;
}

/// Applies a formula from a run of elements to one number, which is converted to the output's type.
template <typename Formula> void reduceKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.input(0).dtype(), []<typename T>(const KernelContext& wide) {
    using Result = std::invoke_result_t<Formula, std::span<const T>>;
    const Array runs = gatherRuns(wide);
    const std::span<const T> elements = runs.span<const T>();
    const Array results = Array::allocate({.dtype = dtypeOf<Result>, .shape = wide.outputShape()});
    const size_t length = runs.elements() / results.elements();
    for (size_t start = 0; Result& result : results.span<Result>()) {
      result = Formula{}(elements.subspan(start, length));
      start += length;
    }
    wide.output().assign(results);
  });
}

template <typename T> Total<T> sumOf(std::span<const T> run, const auto& term) {
  Total<T> total = 0;
  for (const Total<T> x : run) {
    total = plus(total, term(x));
  }
  return total;
}

constexpr auto sum = [](auto run) { return sumOf(run, std::identity{}); };
constexpr auto sumOfSquares = [](auto run) { return sumOf(run, [](auto x) { return times(x, x); }); };

constexpr auto mean = []<typename T>(std::span<const T> run) {
  if (std::is_integral_v<T> && run.empty()) {
    fail("the mean of no integers is undefined");
  }
  return sum(run) / static_cast<Total<T>>(run.size());
};

constexpr auto product = []<typename T>(std::span<const T> run) {
  return std::ranges::fold_left(run, Total<T>{1}, [](Total<T> a, Total<T> b) { return times(a, b); });
};

constexpr auto logSumExp = [](auto run) {
  double peak = -std::numeric_limits<double>::infinity();
  for (const double x : run) {
    peak = larger(peak, x);
  }
  if (!std::isfinite(peak)) {
    return peak;
  }
  double total = 0;
  for (const double x : run) {
    total += std::exp(x - peak);
  }
  return peak + std::log(total);
};

/// The extreme of no elements is the opposite end of their type's range.
template <bool Largest> void extremumKernel(const KernelContext& call) {
  if (call.input(0).elements() > 0) {
    constexpr auto extremum = [](auto run) {
      return std::ranges::fold_left(run, run[0],
                                    [](auto a, auto b) { return Largest ? larger(a, b) : smaller(a, b); });
    };
    reduceKernel<decltype(extremum)>(call);
    return;
  }
  visitDType(call.output().dtype(), [&]<typename T> {
    if constexpr (isFloatElement<T>) {
      const float infinity = std::numeric_limits<float>::infinity();
      std::ranges::fill(call.output().span<T>(), static_cast<T>(Largest ? -infinity : infinity));
    } else {
      using Limits = std::numeric_limits<T>;
      std::ranges::fill(call.output().span<T>(), Largest ? Limits::lowest() : Limits::max());
    }
  });
}

/// Another reduction over the same axes, which broadcasts against the input.
Term reduceAlike(const Symbols& s, std::string_view type, const Term& operand) {
  Attributes attributes = s.op.attributes();
  attributes.set("keepdims", 1);
  return {type, {operand}, std::move(attributes)};
}

/// Gives the derivative y and dy in a shape that broadcasts against x.
template <typename Derivative> void reductionGradient(GradientBuilder& g) {
  const Shape kept = reducedShape(g, true);
  const auto aligned = [&](TensorId tensor) {
    return kept == g.outputShape() ? Term(tensor)
                                   : Term("Reshape", {tensor}, {{"shape", kept}, {"allowzero", 1}});
  };
  const Term dx =
      Derivative{}({.op = g, .x = g.input(0), .y = aligned(g.output()), .dy = aligned(g.outputGradient())});
  g.set(0, g.expand(dx.build(g, g.output()), g.inputShape(0)));
}

template <typename Derivative> constexpr auto selectReductionGradient(Derivative /*derivative*/) {
  return reductionGradient<Derivative>;
}

template <typename Derivative>
constexpr auto selectReductionGradient(WidenedDerivative<Derivative> /*derivative*/) {
  return buildWidenedGradient<reductionGradient<Derivative>>;
}

constexpr auto meanDerivative = [](const Symbols& s) {
  const int64_t results = std::max<int64_t>(s.op.outputType().elements(), 1);
  const int64_t count = s.op.inputType(0).elements() / results;
  // A scalar of a half type could hold neither a large count nor its reciprocal.
  return Term("Scale", {s.dy}, {{"scale", 1 / static_cast<double>(count)}});
};

/// Elements that tie share the gradient equally.
constexpr auto extremumDerivative = [](const Symbols& s) {
  const Term chosen = cast(equal(s.x, s.y), s.op.outputType().dtype);
  return s.dy / reduceAlike(s, "ReduceSum", chosen) * chosen;
};

/// The product of the other elements, found without dividing by zero.
constexpr auto productDerivative = [](const Symbols& s) {
  const Term zero = cast(equal(s.x, 0), s.op.outputType().dtype);
  const Term nonzero = s.x + zero;
  return where(reduceAlike(s, "ReduceSum", zero) > zero, 0,
               s.dy * reduceAlike(s, "ReduceProd", nonzero) / nonzero);
};

/// The quotient x / y is at most 1, whereas dy / y can overflow or underflow.
constexpr auto normDerivative = [](const Symbols& s) { return where(equal(s.y, 0), 0, s.x / s.y) * s.dy; };

/// The softmax of x. It is not computed as exp(x - y), because y has a rounding error proportional to x.
constexpr auto logSumExpDerivative = [](const Symbols& s) {
  const Term exponential = call("Exp", s.x - reduceAlike(s, "ReduceMax", s.x));
  return s.dy / reduceAlike(s, "ReduceSum", exponential) * exponential;
};

OpDef reduction(OpDef def) {
  def.attributes = {operand(1, attribute("axes", AttributeKind::Ints)), attribute("keepdims", 1),
                    attribute("noop_with_empty_axes", 0)};
  return def;
}

template <typename Formula, typename Derivative>
OpDef reduction(std::string_view name, Formula /*formula*/, Derivative derivative,
                decltype(OpDef::isDefined) isDefined = hasNoIntegerOverflow,
                Rounding rounding = Rounding::Relative) {
  return reduction({.name = name,
                    .rounding = rounding,
                    .isDefined = isDefined,
                    .infer = inferReduction<Types::Numbers>,
                    .kernel = reduceKernel<Formula>,
                    .gradient = selectReductionGradient(derivative)});
}

template <bool Largest> OpDef extremum(std::string_view name) {
  return reduction({.name = name,
                    .rounding = Rounding::Exact,
                    .infer = inferReduction<Types::All>,
                    .kernel = extremumKernel<Largest>,
                    .gradient = selectReductionGradient(widenDerivative(extremumDerivative))});
}

std::vector<TensorType> inferPosition(const OpContext& op) {
  TensorType type = inferReduction<Types::Numbers>(op)[0];
  const int64_t axis = op.attributes().integer("axis");
  if (op.inputShape(0)[resolveAxis(axis, op.inputType(0).rank())] == 0) {
    fail("axis {} of shape {} has no element to choose", axis, toString(op.inputShape(0)));
  }
  type.dtype = DType::Int64;
  return {type};
}

/// The position of the best element of a run. As in NumPy, NaN beats every number.
template <typename Better, bool Last> struct BestPosition {
  int64_t operator()(auto run) const {
    const auto beats = [](auto a, auto b) { return Better{}(a, b) || (std::isnan(a) && !std::isnan(b)); };
    size_t best = 0;
    for (size_t index = 1; index < run.size(); ++index) {
      best = (Last ? !beats(run[best], run[index]) : beats(run[index], run[best])) ? index : best;
    }
    return static_cast<int64_t>(best);
  }
};

template <typename Better> OpDef position(std::string_view name) {
  return {.name = name,
          .attributes = {attribute("axis", 0), attribute("keepdims", 1), attribute("select_last_index", 0)},
          .rounding = Rounding::Exact,
          .branching = Branching::Ordering,
          .infer = inferPosition,
          .kernel = [](const KernelContext& call) {
            (call.attributes().flag("select_last_index") ? reduceKernel<BestPosition<Better, true>>
                                                         : reduceKernel<BestPosition<Better, false>>)(call);
          }};
}

} // namespace

void addReduceOps(OpRegistry& registry) {
  registry.add(reduction("ReduceSum", sum, [](const Symbols& s) { return s.dy; }));
  registry.add(reduction("ReduceMean", mean, meanDerivative, hasNoOverflowInSum));
  OpDef reduceProd = reduction("ReduceProd", product, productDerivative);
  reduceProd.gradient = buildWidenedGradient<reductionGradient<decltype(productDerivative)>, DType::Double>;
  registry.add(std::move(reduceProd));
  registry.add(reduction("ReduceSumSquare", sumOfSquares,
                         widenDerivative([](const Symbols& s) { return s.dy * 2 * s.x; })));
  registry.add(reduction(
      "ReduceL1", [](auto run) { return sumOf(run, magnitude); },
      [](const Symbols& s) { return s.dy * call("Sign", s.x); }));
  registry.add(reduction(
      "ReduceL2", [](auto run) { return std::sqrt(sumOfSquares(run)); }, widenDerivative(normDerivative),
      hasFloatResult));
  registry.add(reduction(
      "ReduceLogSum", [](auto run) { return std::log(sum(run)); },
      widenDerivative([](const Symbols& s) { return s.dy / reduceAlike(s, "ReduceSum", s.x); }),
      hasFloatResult));
  registry.add(reduction("ReduceLogSumExp", logSumExp, widenDerivative(logSumExpDerivative), hasFloatResult,
                         Rounding::Absolute));
  registry.add(extremum<true>("ReduceMax"));
  registry.add(extremum<false>("ReduceMin"));
  registry.add(position<std::greater<>>("ArgMax"));
  registry.add(position<std::less<>>("ArgMin"));
}

} // namespace graphspec::ops
