#include "engine/ops/layer.hpp"

#include <numeric>

namespace graphspec::ops {

bool isSet(const Attributes& attributes, std::string_view flag) {
  return attributes.has(flag) && attributes.flag(flag);
}

Ints axisRange(size_t first, size_t end) {
  Ints axes(end - first);
  std::ranges::iota(axes, static_cast<int64_t>(first));
  return axes;
}

void requireBroadcastsTo(const OpContext& op, size_t input, const Shape& shape) {
  if (op.hasInput(input) && broadcastShapes(op.inputShape(input), shape) != shape) {
    fail("input '{}' has shape {}, but must broadcast to {}", op.graph()[op.op().inputs[input]].name,
         toString(op.inputShape(input)), toString(shape));
  }
}

AttributeDef internalAttribute(std::string_view name, Attribute fallback) {
  AttributeDef declared = attribute(name, std::move(fallback));
  declared.internal = true;
  return declared;
}

TensorId scaled(Builder& builder, TensorId input, double factor) {
  return factor == 1 ? input : builder.add("Scale", {input}, {{"scale", factor}});
}

TensorId zerosLike(Builder& builder, TensorId like) {
  return builder.expand(builder.scalar(0, like), builder.shapeOf(like));
}

void setGradients(GradientBuilder& builder, const std::vector<TensorId>& gradients) {
  for (size_t index = 0; index < gradients.size(); ++index) {
    if (builder.needs(index)) {
      builder.set(index, gradients[index]);
    }
  }
}

} // namespace graphspec::ops
