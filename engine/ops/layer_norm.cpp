#include "engine/ops/defined_results.hpp"
#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/standardize.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/widened_gradient.hpp"

// Normalisations whose statistics stay within one sample.
namespace graphspec::ops {
namespace {

constexpr double defaultEpsilon = 1e-5F;

/// Kernels keep statistics in double precision, which is at least what any `stash_type` asks.
DType stashType(const OpContext& op) {
  const DType dtype = dtypeFromOnnx(op.attributes().integer("stash_type"));
  if (!isFloat(dtype)) {
    fail("attribute 'stash_type' is {}, but must be a floating-point type", toString(dtype));
  }
  return dtype;
}

/// Statistics over the axes from `axis` on. A gradient op has its scale one input later.
template <bool Centered, size_t Scale> Grouping trailingAxes(const OpContext& op) {
  Shape statistics = op.inputShape(0);
  std::fill(statistics.begin() + static_cast<int64_t>(axisOf(op)), statistics.end(), 1);
  return {op.inputShape(0), statistics, op.inputShape(Scale), Centered};
}

/// Statistics over groups of channels: the input as [batch, group, channel, space].
/// InstanceNormalization has a group for each channel.
Grouping channelGroups(const OpContext& op) {
  const AxisSplit split(op.inputShape(0), 1);
  const bool grouped = op.op().is("GroupNormalization");
  const int64_t groups = grouped ? op.attributes().integer("num_groups") : split.length;
  if (grouped && (groups < 1 || split.length % groups != 0)) {
    fail("attribute 'num_groups' is {}, which does not divide the {} channels", groups, split.length);
  }
  const int64_t size = grouped ? split.length / groups : 1;
  return {{split.outer, groups, size, split.inner}, {split.outer, groups, 1, 1}, {groups, size, 1}};
}

std::vector<TensorType> inferLayerNorm(const OpContext& op) {
  requireSameTypes(op, Types::Floats);
  requireBroadcastsTo(op, 1, op.inputShape(0));
  requireBroadcastsTo(op, 2, op.inputShape(0));
  const TensorType statistics{stashType(op), trailingAxes<true, 1>(op).statistics};
  return {op.inputType(0), statistics, statistics};
}

std::vector<TensorType> inferRmsNorm(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireType(op, 1, Types::Floats);
  requireBroadcastsTo(op, 1, op.inputShape(0));
  stashType(op);
  axisOf(op);
  return {{op.inputType(1).dtype, op.inputShape(0)}};
}

std::vector<TensorType> inferGroupNorm(const OpContext& op) {
  requireSameTypes(op, Types::Floats);
  requireRank(op, 0, 2, maxRank);
  if (op.attributes().has("stash_type")) {
    stashType(op);
  }
  const Shape channels{elementCount(channelGroups(op).scale)};
  requireShape(op, 1, channels);
  requireShape(op, 2, channels);
  return {op.inputType(0)};
}

std::vector<TensorType> inferGrad(const OpContext& op) {
  requireSameTypes(op, Types::Floats);
  requireShape(op, 0, op.inputShape(1));
  requireBroadcastsTo(op, 2, op.inputShape(1));
  axisOf(op);
  return {op.inputType(1), op.inputType(2), op.inputType(2)};
}

template <Grouping GroupingOf(const OpContext&)> void kernel(const KernelContext& call) {
  runWidened(call, [](const KernelContext& wide) {
    const Grouping grouping = GroupingOf(wide);
    const Array x = wide.input(0).cast(wide.output().dtype());
    const Moments moments = measure(grouping, x);
    const std::vector<double> factor = moments.inverseDeviation(wide.attributes().real("epsilon"));
    standardize(grouping, x, moments.mean, factor, wide.input(1), wide.output());
    if (wide.hasInput(2)) {
      const bool likeScale = wide.inputShape(2) == wide.inputShape(1);
      shift(grouping, wide.input(2), likeScale ? grouping.scale : wide.inputShape(2), wide.output());
    }
    for (size_t index = 1; index < wide.outputCount(); ++index) {
      store(index == 1 ? moments.mean : factor, wide.output(index));
    }
  });
}

Attributes gradAttributes(const OpContext& op, int64_t axis) {
  return {{"axis", axis}, {"epsilon", op.attributes().real("epsilon")}};
}

/// Adds to `dx` what reaches the input through the outputs Mean and InvStdDev.
TensorId addViaStatistics(GradientBuilder& builder, Term dx) {
  const TensorId x = builder.input(0);
  const TensorType& type = builder.inputType(0);
  const auto count = static_cast<double>(AxisSplit(type.shape, axisOf(builder), type.rank()).length);
  const auto matters = [&](size_t output) {
    return output < builder.outputCount() && builder.outputGradient(output) != TensorId::None;
  };
  if (matters(1)) {
    dx = dx + cast(builder.outputGradient(1), type.dtype) / count;
  }
  if (matters(2)) {
    const Term factor = builder.output(2);
    const Term slope = cast(factor * factor * factor * builder.outputGradient(2), type.dtype) / count;
    dx = dx - (x - cast(builder.output(1), type.dtype)) * slope;
  }
  return dx.build(builder, x);
}

void layerNormGradient(GradientBuilder& builder) {
  const TensorId given = builder.outputGradient();
  const TensorId dy = given == TensorId::None ? zerosLike(builder, builder.input(0)) : given;
  std::vector<TensorId> gradients = builder.addMany(
      "LayerNormalizationGrad", "LayerNormalizationGrad", {dy, builder.input(0), builder.input(1)},
      gradAttributes(builder, builder.attributes().integer("axis")), 3);
  gradients[0] = addViaStatistics(builder, gradients[0]);
  if (builder.hasInput(2) && builder.inputShape(2) != builder.inputShape(1)) {
    gradients[2] = dy;
  }
  setGradients(builder, gradients);
}

/// Only the gradients of the outputs Mean and InvStdDev are composed of several ops.
void buildLayerNormGradient(GradientBuilder& builder) {
  bool readsStatistics = false;
  for (size_t index = 1; index < builder.outputCount(); ++index) {
    readsStatistics = readsStatistics || builder.outputGradient(index) != TensorId::None;
  }
  readsStatistics ? differentiateWidened(builder, layerNormGradient) : layerNormGradient(builder);
}

void rmsNormGradient(GradientBuilder& builder) {
  const TensorId x = builder.cast(builder.input(0), builder.outputType().dtype);
  setGradients(builder, builder.addMany("RMSNormalizationGrad", "RMSNormalizationGrad",
                                        {builder.outputGradient(), x, builder.input(1)},
                                        gradAttributes(builder, builder.attributes().integer("axis")), 2));
}

/// Once the groups have an axis of their own, this is a LayerNormalization whose scale broadcasts.
void groupNormGradient(GradientBuilder& builder) {
  const Grouping grouping = channelGroups(builder);
  std::vector<TensorId> gradients = builder.addMany(
      "LayerNormalizationGrad", "LayerNormalizationGrad",
      {builder.reshape(builder.outputGradient(), grouping.shape),
       builder.reshape(builder.input(0), grouping.shape), builder.reshape(builder.input(1), grouping.scale)},
      gradAttributes(builder, 2), 3);
  for (size_t index = 0; index < gradients.size(); ++index) {
    gradients[index] = builder.reshape(gradients[index], builder.inputShape(index));
  }
  setGradients(builder, gradients);
}

/// Before opset 21 a whole group shared one scale and one bias.
void groupNormFromOnnx(OnnxNode& node) {
  Builder& builder = node.builder;
  const Shape& image = builder.shapeOf(node.inputs[0]);
  const int64_t groups = node.attributes.integer("num_groups");
  if (node.opset >= 21 || image.size() < 2 || groups < 1 || image[1] % groups != 0 || image[1] == groups) {
    return;
  }
  for (TensorId& parameter : std::span(node.inputs).subspan(1)) {
    if (parameter != TensorId::None && builder.shapeOf(parameter) == Shape{groups}) {
      const TensorId column = builder.reshape(parameter, {groups, 1});
      parameter = builder.reshape(builder.expand(column, {groups, image[1] / groups}), {image[1]});
    }
  }
}

template <bool Centered> OpDef gradientOp(std::string_view name) {
  return {.name = name,
          .domain = graphspecDomain,
          .inputs = {3},
          .outputs = {Centered ? 3 : 2},
          .attributes = {attribute("axis", -1), attribute("epsilon", defaultEpsilon)},
          .infer = inferGrad,
          .kernel = [](const KernelContext& call) {
            standardizeBackward(trailingAxes<Centered, 2>(call), call);
          }};
}

} // namespace

void addLayerNormOps(OpRegistry& registry) {
  const AttributeDef axis = attribute("axis", -1);
  const AttributeDef epsilon = attribute("epsilon", defaultEpsilon);
  const AttributeDef stash = attribute("stash_type", 1);
  registry.add({.name = "LayerNormalization",
                .since = 17,
                .inputs = {2, 3},
                .outputs = {1, 3},
                .attributes = {axis, epsilon, stash},
                .isDefined = hasNoOverflowInSquares,
                .infer = inferLayerNorm,
                .kernel = kernel<trailingAxes<true, 1>>,
                .gradient = buildLayerNormGradient});
  registry.add({.name = "RMSNormalization",
                .since = 23,
                .inputs = {2},
                .attributes = {axis, epsilon, stash},
                .isDefined = hasNoOverflowInSquares,
                .infer = inferRmsNorm,
                .kernel = kernel<trailingAxes<false, 1>>,
                .gradient = rmsNormGradient});
  registry.add({.name = "GroupNormalization",
                .since = 18,
                .inputs = {3},
                .attributes = {attribute("num_groups", AttributeKind::Int), epsilon, stash},
                .isDefined = hasNoOverflowInSquares,
                .fromOnnx = groupNormFromOnnx,
                .infer = inferGroupNorm,
                .kernel = kernel<channelGroups>,
                .gradient = groupNormGradient});
  registry.add({.name = "InstanceNormalization",
                .inputs = {3},
                .attributes = {epsilon},
                .isDefined = hasNoOverflowInSquares,
                .infer = inferGroupNorm,
                .kernel = kernel<channelGroups>,
                .gradient = groupNormGradient});
  registry.add(gradientOp<true>("LayerNormalizationGrad"));
  registry.add(gradientOp<false>("RMSNormalizationGrad"));
}

} // namespace graphspec::ops
