// Conversions between element types.

#include "engine/ops/define.hpp"
#include "engine/ops/defined_results.hpp"
#include "engine/ops/families.hpp"
#include "engine/tensor/narrow.hpp"

#include <cctype>
#include <climits>

namespace graphspec::ops {
namespace {

DType targetOf(const OpContext& op) { return dtypeFromOnnx(op.attributes().integer("to")); }

void setTarget(OnnxNode& node, DType dtype) { node.attributes.set("to", int64_t{std::to_underlying(dtype)}); }

Narrowing narrowingOf(const OpContext& op) {
  return {.saturate = op.attributes().flag("saturate"),
          .rounding = static_cast<Narrowing::Rounding>(choice(op, "round_mode", {"up", "down", "nearest"}))};
}

void castFromOnnx(OnnxNode& node) {
  if (node.opset < 6) {
    std::string name = node.attributes.string("to");
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const std::optional<DType> dtype = dtypeFromName(name);
    if (!dtype) {
      fail("attribute 'to' cannot be '{}'", node.attributes.string("to"));
    }
    setTarget(node, *dtype);
  }
}

/// Only the second input's type is kept, so that the op folds whenever the first is constant.
void castLikeFromOnnx(OnnxNode& node) {
  if (node.inputs.size() != 2 || node.inputs[1] == TensorId::None) {
    fail("takes 2 inputs: the data, and a tensor of the type to cast to");
  }
  setTarget(node, node.builder.typeOf(node.inputs[1]).dtype);
  node.inputs.pop_back();
}

std::vector<TensorType> inferCast(const OpContext& op) {
  narrowingOf(op);
  return {{.dtype = targetOf(op), .shape = op.inputShape(0)}};
}

void castKernel(const KernelContext& call) {
  if (isNarrowFloat(call.output().dtype()) && call.input(0).dtype() != call.output().dtype()) {
    assignNarrow(call.output(), call.input(0), narrowingOf(call));
  } else {
    call.output().assign(call.input(0));
  }
}

/// `set` converts the gradient to the input's type.
void castGradient(GradientBuilder& g) { g.set(0, g.outputGradient()); }

std::vector<TensorType> inferBitCast(const OpContext& op) {
  if (op.inputType(0).dtype == DType::String || targetOf(op) == DType::String) {
    fail("a string has no bits to reinterpret");
  }
  if (bitWidth(targetOf(op)) != bitWidth(op.inputType(0).dtype)) {
    fail("cannot reinterpret {} as {}, which has another width", toString(op.inputType(0).dtype),
         toString(targetOf(op)));
  }
  return {{.dtype = targetOf(op), .shape = op.inputShape(0)}};
}

void bitCastKernel(const KernelContext& call) {
  if (bitWidth(call.output().dtype()) < CHAR_BIT) {
    call.output().assign(unpackBits(call.outputType(), packBits(call.input(0))));
    return;
  }
  // A bool may hold only 0 or 1, so other bytes are converted.
  const DType bits = call.output().dtype() == DType::Bool ? DType::UInt8 : call.output().dtype();
  call.output().assign(Array::borrow({.dtype = bits, .shape = call.outputShape()}, call.input(0).data()));
}

} // namespace

void addCastOps(OpRegistry& registry) {
  const AttributeDef roundMode = attribute("round_mode", "up");
  const AttributeDef saturate = attribute("saturate", 1);
  registry.add({.name = "Cast",
                .attributes = {attribute("to", AttributeKind::Int), roundMode, saturate},
                .elementwise = true,
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .isDefined = isCastInRange,
                .fromOnnx = castFromOnnx,
                .infer = inferCast,
                .kernel = castKernel,
                .gradient = castGradient});
  registry.add(
      {.name = "CastLike",
       .since = 15,
       .attributes = {{.name = "to", .kind = AttributeKind::Int, .internal = true}, roundMode, saturate},
       .elementwise = true,
       .anyElementType = true,
       .rounding = Rounding::Exact,
       .isDefined = isCastInRange,
       .fromOnnx = castLikeFromOnnx,
       .infer = inferCast,
       .kernel = castKernel,
       .gradient = castGradient,
       .expandForExport = [](Builder& builder, const OpContext& op) {
         return builder.add("Cast", op.op().inputs, op.attributes());
       }});
  registry.add({.name = "BitCast",
                .since = 26,
                .attributes = {attribute("to", AttributeKind::Int)},
                .elementwise = true,
                .anyElementType = true,
                .rounding = Rounding::Exact,
                .infer = inferBitCast,
                .kernel = bitCastKernel});
}

} // namespace graphspec::ops
