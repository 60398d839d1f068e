#include "engine/passes/patterns/patterns.hpp"

// Both norms divide `v` by sqrt(mean(v^2) + epsilon) over the last axes. LayerNormalization has
// v = x - mean(x), and RMSNormalization has v = x.
namespace graphspec::passes {
namespace {

struct Normalization {
  TensorId value;
  /// The first axis of the mean; negative.
  int64_t axis;
  double epsilon;
  /// How many of the value's uses are part of the match.
  size_t uses;
};

/// The first axis, if the op averages exactly the last axes and keeps them as ones.
std::optional<int64_t> trailingMeanAxis(const Rewriter& rewriter, const Op& mean) {
  const auto rank = static_cast<int64_t>(rewriter.typeOf(mean.inputs[0]).rank());
  Ints axes = mean.attributes.intsOr("axes", {});
  for (int64_t& axis : axes) {
    axis -= axis >= 0 ? rank : 0;
  }
  std::ranges::sort(axes);
  const bool trailing =
      !axes.empty() && axes[0] == -std::ssize(axes) && std::ranges::adjacent_find(axes) == axes.end();
  return trailing && mean.attributes.flag("keepdims") ? std::optional(axes[0]) : std::nullopt;
}

/// The `d` of a tensor that is `1 / d`.
TensorId inverted(const Rewriter& rewriter, TensorId id) {
  if (const Op* reciprocal = rewriter.soleProducer(id, "Reciprocal")) {
    return reciprocal->inputs[0];
  }
  const Op* division = rewriter.soleProducer(id, "Div");
  return division != nullptr && rewriter.scalar(division->inputs[0]) == 1 ? division->inputs[1]
                                                                          : TensorId::None;
}

std::optional<Normalization> matchQuotient(const Rewriter& rewriter, const Op& op, TensorId value,
                                           TensorId divisor) {
  const Op* root = divisor == TensorId::None ? nullptr : rewriter.soleProducer(divisor, "Sqrt");
  const Op* sum = root == nullptr ? nullptr : rewriter.soleProducer(root->inputs[0], "Add");
  if (sum == nullptr) {
    return std::nullopt;
  }
  const size_t side = rewriter.scalar(sum->inputs[1]) ? 1 : 0;
  const std::optional<double> epsilon = rewriter.scalar(sum->inputs[side]);
  const Op* mean = rewriter.soleProducer(sum->inputs[1 - side], "ReduceMean");
  if (mean == nullptr) {
    return std::nullopt;
  }
  const Op* power = rewriter.soleProducer(mean->inputs[0], "Pow");
  const Op* product = rewriter.soleProducer(mean->inputs[0], "Mul");
  const bool squares = power != nullptr ? power->inputs[0] == value && rewriter.scalar(power->inputs[1]) == 2
                                        : product != nullptr && product->inputs == std::vector{value, value};
  if (!squares) {
    return std::nullopt;
  }
  const std::optional<int64_t> axis = trailingMeanAxis(rewriter, *mean);
  if (!axis) {
    rewriter.refuse(op, "{} is no norm: {} must average exactly the last axes, and keep them", op.name,
                    mean->name);
    return std::nullopt;
  }
  if (!epsilon) {
    rewriter.refuse(op, "{} is no norm: {} must add a constant of one element", op.name, sum->name);
    return std::nullopt;
  }
  return Normalization{
      .value = value, .axis = *axis, .epsilon = *epsilon, .uses = power != nullptr ? 2U : 3U};
}

std::optional<Normalization> matchNormalization(const Rewriter& rewriter, const Op& op) {
  std::optional<Normalization> match;
  if (op.is("Div")) {
    match = matchQuotient(rewriter, op, op.inputs[0], op.inputs[1]);
  }
  for (size_t side = 0; op.is("Mul") && !match && side < 2; ++side) {
    match = matchQuotient(rewriter, op, op.inputs[side], inverted(rewriter, op.inputs[1 - side]));
  }
  const TensorType& result = rewriter.typeOf(op.outputs[0]);
  if (match && (!isFloat(result.dtype) || result != rewriter.typeOf(match->value))) {
    rewriter.refuse(op, "{} is no norm: {}", op.name,
                    isFloat(result.dtype) ? "a constant broadcasts the result" : "it works on integers");
    return std::nullopt;
  }
  return match;
}

/// The `x` of a value that is `x - mean(x)`.
TensorId uncentred(const Rewriter& rewriter, const Normalization& match) {
  const Op* difference = rewriter.soleProducer(match.value, "Sub", match.uses);
  const Op* mean =
      difference == nullptr ? nullptr : rewriter.soleProducer(difference->inputs[1], "ReduceMean");
  const bool centres = mean != nullptr && mean->inputs[0] == difference->inputs[0] &&
                       trailingMeanAxis(rewriter, *mean) == match.axis;
  return centres ? mean->inputs[0] : TensorId::None;
}

/// Builds the fused op, which also takes in the ops of the types `affine` that follow `op`.
void fuse(Rewriter& rewriter, const Op& op, std::string_view type, TensorId input, const Normalization& match,
          std::initializer_list<std::string_view> affine) {
  const TensorType& whole = rewriter.typeOf(input);
  const Shape normalized(whole.shape.end() + match.axis, whole.shape.end());
  std::vector inputs{input};
  const Op* last = &op;
  for (const std::string_view step : affine) {
    const Op* next = rewriter.soleReader(last->outputs[0], step);
    const TensorId operand = next == nullptr ? TensorId::None : otherInput(*next, last->outputs[0]);
    const bool fits = next != nullptr && rewriter.typeOf(operand).shape == normalized;
    inputs.push_back(fits ? operand : TensorId::None);
    last = fits ? next : last;
  }
  Builder builder(rewriter.graph(), *last);
  if (inputs[1] == TensorId::None) {
    inputs[1] = builder.constant(Array::filled({.dtype = whole.dtype, .shape = normalized}, 1), "Scale");
  }
  Attributes attributes{{"axis", match.axis}, {"epsilon", match.epsilon}};
  if (whole.dtype == DType::Double) {
    attributes.set("stash_type", int64_t{std::to_underlying(DType::Double)});
  }
  rewriter.replace(*last, builder.add(type, std::move(inputs), std::move(attributes)));
}

} // namespace

void fuseLayerNorm(Rewriter& rewriter, const Op& op) {
  const std::optional<Normalization> match = matchNormalization(rewriter, op);
  if (const TensorId input = match ? uncentred(rewriter, *match) : TensorId::None; input != TensorId::None) {
    rewriter.apply(op.is("Div") ? "layer_norm/quotient" : "layer_norm/reciprocal", op,
                   [&] { fuse(rewriter, op, "LayerNormalization", input, *match, {"Mul", "Add"}); });
  }
}

void fuseRmsNorm(Rewriter& rewriter, const Op& op) {
  if (const std::optional<Normalization> match = matchNormalization(rewriter, op);
      match && uncentred(rewriter, *match) == TensorId::None) {
    rewriter.apply(op.is("Div") ? "rms_norm/quotient" : "rms_norm/reciprocal", op,
                   [&] { fuse(rewriter, op, "RMSNormalization", match->value, *match, {"Mul"}); });
  }
}

} // namespace graphspec::passes
