#include "engine/ops/softmax.hpp"

#include "engine/ops/families.hpp"

namespace graphspec::ops {
namespace {

enum class Form : uint8_t { Plain, Log, Hard };

/// Before opset 13 the input was flattened to a matrix at `axis`.
void softmaxFromOnnx(OnnxNode& node) {
  if (node.opset >= 13) {
    return;
  }
  const int64_t axis = node.attributes.has("axis") ? node.attributes.integer("axis") : 1;
  const Shape& shape = node.builder.shapeOf(node.inputs[0]);
  node.attributes.set("axis", axis);
  node.attributes.set("flatten", int64_t{AxisSplit(shape, resolveAxis(axis, shape.size())).inner != 1});
}

TensorId expandForExport(Builder& builder, const OpContext& op) {
  if (!op.attributes().flag("flatten")) {
    return TensorId::None;
  }
  const AxisSplit split = getSoftmaxAxes(op);
  const TensorId matrix = builder.reshape(op.op().inputs[0], {split.outer, split.length});
  return builder.reshape(builder.add(op.op().def->name, {matrix}), op.outputShape());
}

std::vector<TensorType> inferSoftmax(const OpContext& op) {
  requireSameTypes(op, Types::Floats);
  requireShape(op, op.inputCount() - 1, op.inputShape(0));
  axisOf(op);
  return {op.inputType(0)};
}

template <Form F, typename T> void normalize(const T* x, T* y, const Lane& lane) {
  if constexpr (F == Form::Hard) {
    int64_t best = lane[0];
    for (int64_t i = 0; i < lane.length; ++i) {
      best = x[lane[i]] > x[best] ? lane[i] : best;
      y[lane[i]] = 0;
    }
    y[best] = 1;
  } else if constexpr (F == Form::Log) {
    LaneSoftmax(x, lane).writeLogProbabilities(y);
  } else {
    LaneSoftmax(x, lane).writeProbabilities(y);
  }
}

template <Form F> void softmaxKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const T* x = elementsOf<T>(wide.input(0));
    T* y = elementsOf<T>(wide.output());
    forEachLane(getSoftmaxAxes(wide), [&](const Lane& lane) { normalize<F>(x, y, lane); });
  });
}

template <Form F> void gradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const T* dy = elementsOf<T>(wide.input(0));
    const T* y = elementsOf<T>(wide.input(1));
    T* dx = elementsOf<T>(wide.output());
    forEachLane(getSoftmaxAxes(wide), [&](const Lane& lane) {
      double sum = 0;
      // The loss does not depend on a lane whose `dy` is all zeros. Its `dx` is zero even if its `y` is NaN,
      // as for a fully masked row of attention scores.
      bool affectsLoss = false;
      for (int64_t i = 0; i < lane.length; ++i) {
        affectsLoss = affectsLoss || dy[lane[i]] != 0;
        sum += dy[lane[i]] * (F == Form::Log ? 1.0 : y[lane[i]]);
      }
      for (int64_t i = 0; i < lane.length; ++i) {
        const int64_t at = lane[i];
        dx[at] = !affectsLoss ? 0 : F == Form::Log ? dy[at] - std::exp(y[at]) * sum : y[at] * (dy[at] - sum);
      }
    });
  });
}

template <Form F> void softmaxGradient(GradientBuilder& builder) {
  if constexpr (F == Form::Hard) {
    builder.setNone(0);
  } else {
    builder.set(0, builder.add(F == Form::Log ? "LogSoftmaxGrad" : "SoftmaxGrad",
                               {builder.outputGradient(), builder.output()}, builder.attributes()));
  }
}

std::vector<AttributeDef> laneAttributes() {
  return {attribute("axis", -1), internalAttribute("flatten", 0)};
}

template <Form F> OpDef forwardOp(std::string_view name) {
  return {.name = name,
          .attributes = laneAttributes(),
          .rounding = F == Form::Hard  ? Rounding::Exact
                      : F == Form::Log ? Rounding::Shifted
                                       : Rounding::Relative,
          .branching = F == Form::Hard ? Branching::Ordering : Branching::None,
          .fromOnnx = softmaxFromOnnx,
          .infer = inferSoftmax,
          .kernel = softmaxKernel<F>,
          .gradient = softmaxGradient<F>,
          .expandForExport = expandForExport};
}

template <Form F> OpDef gradientOp(std::string_view name) {
  return {.name = name,
          .domain = graphspecDomain,
          .inputs = {2},
          .attributes = laneAttributes(),
          .infer = inferSoftmax,
          .kernel = gradKernel<F>};
}

} // namespace

AxisSplit getSoftmaxAxes(const OpContext& op) {
  const size_t axis = axisOf(op);
  return {op.inputShape(0), axis, op.attributes().flag("flatten") ? op.inputType(0).rank() : axis + 1};
}

void addSoftmaxOps(OpRegistry& registry) {
  registry.add(forwardOp<Form::Plain>("Softmax"));
  registry.add(forwardOp<Form::Log>("LogSoftmax"));
  registry.add(forwardOp<Form::Hard>("Hardmax"));
  registry.add(gradientOp<Form::Plain>("SoftmaxGrad"));
  registry.add(gradientOp<Form::Log>("LogSoftmaxGrad"));
}

} // namespace graphspec::ops
