#include "engine/ops/widened_gradient.hpp"

#include "engine/ops/define.hpp"

namespace graphspec::ops {
namespace {

/// A constant stays a constant, because a gradient may have a simpler form for it.
TensorId castToWideType(Builder& builder, TensorId id, DType wideType) {
  if (id == TensorId::None || !isFloat(builder.typeOf(id).dtype)) {
    return id;
  }
  const Tensor& tensor = builder.graph()[id];
  const DType dtype = tensor.type.dtype == DType::Double ? DType::Double : wideType;
  return tensor.kind == TensorKind::Constant ? builder.constant(tensor.value.cast(dtype))
                                             : builder.cast(id, dtype);
}

} // namespace

void differentiateWidened(GradientBuilder& builder, void (*buildGradient)(GradientBuilder&), DType wideType) {
  if (const DType dtype = builder.outputType().dtype; computeType(dtype) == dtype) {
    buildGradient(builder);
    return;
  }
  std::vector<TensorId> inputs;
  std::vector<bool> needed;
  for (size_t index = 0; index < builder.inputCount(); ++index) {
    inputs.push_back(castToWideType(builder, builder.input(index), wideType));
    needed.push_back(builder.needs(index));
  }
  std::vector<TensorId> outputGradients(builder.outputCount());
  for (size_t index = 0; index < outputGradients.size(); ++index) {
    outputGradients[index] = castToWideType(builder, builder.outputGradient(index), wideType);
  }
  // The copy is pruned unless the gradient reads its results.
  const OpDef& def = *builder.op().def;
  const std::vector<TensorId> outputs =
      builder.addMany(fmt::format("Grad{}", def.name), fmt::format("{}.{}", def.domain, def.name),
                      std::move(inputs), builder.attributes(), builder.outputCount());
  Op wideOp = *builder.graph().producerOf(outputs[0]);
  wideOp.name = builder.op().name; // The gradient's ops are named after the original op.
  GradientBuilder wideBuilder(builder.graph(), wideOp, std::move(outputGradients), std::move(needed));
  buildGradient(wideBuilder);
  for (size_t index = 0; const std::optional<TensorId>& gradient : wideBuilder.results()) {
    if (gradient == TensorId::None) {
      builder.setNone(index);
    } else if (gradient) {
      builder.set(index, *gradient);
    }
    ++index;
  }
}

} // namespace graphspec::ops
