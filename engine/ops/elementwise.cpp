#include "engine/ops/elementwise.hpp"

namespace graphspec::ops {
namespace {

Parameters parametersOf(const OpContext& op) {
  Parameters parameters{};
  size_t count = 0;
  for (const AttributeDef& declared : op.op().def->attributes) {
    if (declared.kind == AttributeKind::Real) {
      parameters.at(count++) = op.attributes().real(declared.name);
    } else if (declared.kind == AttributeKind::Int) {
      parameters.at(count++) = op.attributes().flag(declared.name) ? 1 : 0;
    }
  }
  return parameters;
}

/// Lines the second input up with the first from `axis` on.
void alignAtAxis(OnnxNode& node, int64_t axis) {
  const Shape& target = node.builder.shapeOf(node.inputs[0]);
  Shape shape = node.builder.shapeOf(node.inputs[1]);
  const size_t room = target.size() - resolveAxis(axis, target.size());
  if (shape.size() > room) {
    fail("shape {} does not fit into {} from axis {}", toString(shape), toString(target), axis);
  }
  shape.resize(room, 1);
  node.inputs[1] = node.builder.reshape(node.inputs[1], shape);
}

} // namespace

void mapElements(const RowKernels& kernels, DType dtype, std::span<const Array> inputs, const Array& output,
                 const Parameters& parameters) {
  const DType wide = isFloat(dtype) || kernels.onUnsigned != nullptr ? computeType(dtype) : DType::Double;
  const auto kernel = wide == DType::Float    ? kernels.onFloat
                      : wide == DType::Double ? kernels.onDouble
                      : wide == DType::Int64  ? kernels.onSigned
                                              : kernels.onUnsigned;
  const Array a = inputs.front().cast(wide);
  const Array b = inputs.size() == 1 ? a : inputs.back().cast(wide);
  const TensorType type{.dtype = kernels.givesBool ? DType::Bool : wide, .shape = output.shape()};
  const Array result = type == output.type() ? output : Array::allocate(type);

  const auto width = static_cast<int64_t>(byteWidth(wide));
  const auto resultWidth = static_cast<int64_t>(byteWidth(type.dtype));
  forEachRow<3>({Layout::dense(a.shape()).broadcastTo(type.shape),
                 Layout::dense(b.shape()).broadcastTo(type.shape), Layout::dense(type.shape)},
                [&](const auto& at, const auto& strides, int64_t length) {
                  kernel({.output = result.data() + at[2] * resultWidth,
                          .inputs = {a.data() + at[0] * width, b.data() + at[1] * width},
                          .strides = {strides[0], strides[1]},
                          .length = length,
                          .parameters = parameters});
                });
  output.assign(result);
}

void mapElements(const RowKernels& kernels, const KernelContext& call) {
  mapElements(kernels, call.input(0).dtype(), call.inputs(), call.output(), parametersOf(call));
}

Shape broadcastInputs(const OpContext& op) {
  Shape shape;
  for (size_t input = 0; input < op.inputCount(); ++input) {
    shape = broadcastShapes(shape, op.inputShape(input));
  }
  return shape;
}

void fromEarlyOpset(OnnxNode& node) {
  if (node.opset >= 7) {
    return;
  }
  Attributes& attributes = node.attributes;
  if (node.inputs.size() == 2 && node.inputs[1] != TensorId::None) {
    if (attributes.has("broadcast") && attributes.flag("broadcast") && attributes.has("axis")) {
      alignAtAxis(node, attributes.integer("axis"));
    }
    attributes.erase("broadcast");
    attributes.erase("axis");
  }
}

OpDef detail::complete(OpDef def, size_t inputs, decltype(OpDef::infer) infer, decltype(OpDef::kernel) kernel,
                       decltype(OpDef::gradient) gradient) {
  def.inputs = {inputs};
  def.elementwise = true;
  def.infer = def.infer != nullptr ? def.infer : infer;
  def.kernel = def.kernel != nullptr ? def.kernel : kernel;
  def.gradient = def.gradient != nullptr ? def.gradient : gradient;
  if (def.fromOnnx == nullptr && def.domain == onnxDomain) {
    def.fromOnnx = fromEarlyOpset;
  }
  return def;
}

} // namespace graphspec::ops
