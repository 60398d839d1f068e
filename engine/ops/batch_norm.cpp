#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/standardize.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/widened_gradient.hpp"

namespace graphspec::ops {
namespace {

enum NormInput : uint8_t { Data, Scale, Bias, Mean, Variance };

/// Old opsets' `spatial = 0`: each element of a sample is a channel of its own.
constexpr std::string_view perActivation = "per_activation";

/// The axes from 1 up to this one tell the channels apart.
size_t channelAxesEnd(const OpContext& op) {
  const size_t rank = op.inputType(0).rank();
  return op.attributes().has(perActivation) ? rank : std::min<size_t>(rank, 2);
}

/// Statistics for each channel, over the batch and space. A vector has one channel.
Grouping channelsOf(const OpContext& op) {
  const AxisSplit split(op.inputShape(0), 1, channelAxesEnd(op));
  return {{split.outer, split.length, split.inner}, {split.length, 1}, {split.length, 1}};
}

void batchNormFromOnnx(OnnxNode& node) {
  Attributes& attributes = node.attributes;
  if (node.opset < 7) {
    // In test mode, the statistics outputs are not computed even if the node lists them.
    node.outputCount = isSet(attributes, "is_test") ? 1 : node.outputCount;
    attributes.erase("is_test");
  }
  if (node.opset < 9 && attributes.has("spatial")) {
    if (!attributes.flag("spatial") && node.builder.shapeOf(node.inputs[Data]).size() > 2) {
      attributes.set(perActivation, 1);
    }
    attributes.erase("spatial");
  }
  if (node.opset < 14) {
    attributes.set("training_mode", int64_t{node.outputCount > 1});
  }
  // The two further outputs of old opsets were only a cache for the backward pass.
  const bool training = isSet(attributes, "training_mode");
  if (training && (node.outputCount < 3 || node.opset < 14)) {
    node.outputCount = 3;
  }
}

/// The inputs from `first` on hold one float for each channel.
void checkParameters(const OpContext& op, size_t first) {
  requireType(op, 0, Types::Floats);
  requireRank(op, 0, 1, maxRank);
  const Shape& data = op.inputShape(0);
  const Shape shape = op.attributes().has(perActivation) ? Shape(data.begin() + 1, data.end())
                                                         : Shape{channelsOf(op).scale[0]};
  for (size_t input = first; input < op.inputCount(); ++input) {
    requireType(op, input, Types::Floats);
    requireShape(op, input, shape);
  }
}

std::vector<TensorType> inferBatchNorm(const OpContext& op) {
  checkParameters(op, Scale);
  if (op.outputCount() > 1 && !op.attributes().flag("training_mode")) {
    fail("gives running statistics only with training_mode = 1");
  }
  return {op.inputType(Data), op.inputType(Mean), op.inputType(Variance)};
}

std::vector<TensorType> inferBatchNormGrad(const OpContext& op) {
  checkParameters(op, 2);
  if (op.inputType(0) != op.inputType(1)) {
    fail("the gradient is {}, but the input is {}", toString(op.inputType(0)), toString(op.inputType(1)));
  }
  return {op.inputType(1), op.inputType(2), op.inputType(2)};
}

void batchNormKernel(const KernelContext& call) {
  runWidened(call, [](const KernelContext& wide) {
    const Attributes& attributes = wide.attributes();
    const Grouping grouping = channelsOf(wide);
    const Moments running{wide.input(Mean).toDoubles(), wide.input(Variance).toDoubles()};
    const Moments used = attributes.flag("training_mode") ? measure(grouping, wide.input(Data)) : running;
    standardize(grouping, wide.input(Data), used.mean, used.inverseDeviation(attributes.real("epsilon")),
                wide.input(Scale), wide.output());
    shift(grouping, wide.input(Bias), grouping.scale, wide.output());

    const double momentum = attributes.real("momentum");
    for (size_t index = 1; index < wide.outputCount(); ++index) {
      const auto statistic = index == 1 ? &Moments::mean : &Moments::variance;
      std::vector<double> next = running.*statistic;
      std::ranges::transform(next, used.*statistic, next.begin(),
                             [&](double old, double now) { return old * momentum + now * (1 - momentum); });
      store(next, wide.output(index));
    }
  });
}

/// With fixed statistics the op is an affine map of each channel.
void inferenceGradient(GradientBuilder& builder) {
  const size_t rank = builder.inputType(Data).rank();
  Shape perChannel = builder.inputShape(Scale);
  perChannel.resize(std::max<size_t>(rank - 1, 1), 1);
  const auto parameter = [&](NormInput input) {
    return builder.reshape(builder.cast(builder.input(input), builder.inputType(Data).dtype), perChannel);
  };
  Ints axes = axisRange(channelAxesEnd(builder), rank);
  axes.insert(axes.begin(), 0);
  const auto sumChannels = [&](const Term& terms) {
    return Term("Reshape", {Term("ReduceSum", {terms}, {{"axes", axes}})},
                {{"shape", builder.inputShape(Scale)}, {"allowzero", 1}});
  };
  const Term dy = builder.outputGradient();
  const Term deviation = call("Sqrt", Term(parameter(Variance)) + builder.attributes().real("epsilon"));
  setGradient(builder, Data, dy * (parameter(Scale) / deviation));
  setGradient(builder, Scale, sumChannels(dy * (Term(builder.input(Data)) - parameter(Mean)) / deviation));
  setGradient(builder, Bias, sumChannels(dy));
}

void batchNormGradient(GradientBuilder& builder) {
  for (size_t index = 1; index < builder.outputCount(); ++index) {
    if (builder.outputGradient(index) != TensorId::None) {
      fail("the loss depends on a running statistic, which has no gradient");
    }
  }
  builder.setNone(Mean);
  builder.setNone(Variance);
  if (!builder.attributes().flag("training_mode")) {
    differentiateWidened(builder, inferenceGradient);
    return;
  }
  Attributes attributes = builder.attributes();
  attributes.erase("momentum");
  attributes.erase("training_mode");
  setGradients(builder, builder.addMany("BatchNormalizationGrad", "BatchNormalizationGrad",
                                        {builder.outputGradient(), builder.input(Data), builder.input(Scale)},
                                        std::move(attributes), 3));
}

/// Today's opsets have no `spatial`, so the activations of a sample become one axis of channels.
TensorId flattenBatchNorm(Builder& builder, const OpContext& op) {
  if (!op.attributes().has(perActivation)) {
    return TensorId::None;
  }
  if (op.outputCount() > 1) {
    fail("{} has spatial = 0 and running statistics, so it cannot be exported", describe(op.op()));
  }
  const int64_t channels = op.inputType(Scale).elements();
  std::vector<TensorId> inputs;
  for (const TensorId input : op.op().inputs) {
    inputs.push_back(
        builder.reshape(input, inputs.empty() ? Shape{op.inputShape(Data)[0], channels} : Shape{channels}));
  }
  Attributes attributes = op.attributes();
  attributes.erase(perActivation);
  return builder.reshape(builder.add("BatchNormalization", inputs, attributes), op.inputShape(Data));
}

} // namespace

void addBatchNormOps(OpRegistry& registry) {
  const AttributeDef epsilon = attribute("epsilon", double{1e-5F});
  const AttributeDef unshared{.name = perActivation, .kind = AttributeKind::Int, .internal = true};
  registry.add(
      {.name = "BatchNormalization",
       .inputs = {5},
       .outputs = {1, 3},
       .attributes = {epsilon, attribute("momentum", double{0.9F}), attribute("training_mode", 0), unshared},
       .statistics = {{.input = 3, .output = 1}, {.input = 4, .output = 2}},
       .fromOnnx = batchNormFromOnnx,
       .infer = inferBatchNorm,
       .kernel = batchNormKernel,
       .gradient = batchNormGradient,
       .expandForExport = flattenBatchNorm});
  registry.add({.name = "BatchNormalizationGrad",
                .domain = graphspecDomain,
                .inputs = {3},
                .outputs = {3},
                .attributes = {epsilon, unshared},
                .infer = inferBatchNormGrad,
                .kernel = [](const KernelContext& call) { standardizeBackward(channelsOf(call), call); }});
}

} // namespace graphspec::ops
