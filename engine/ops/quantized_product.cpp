// Matrix products and convolutions of quantised tensors. The generic kernels multiply in double,
// which holds every sum exactly.

#include "engine/ops/quantized_product.hpp"

#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/quantize.hpp"
#include "engine/ops/stand_in.hpp"
#include "engine/ops/window.hpp"

namespace graphspec::ops {
namespace {

bool isRequantized(const Op& op) { return op.is("QLinearMatMul") || op.is("QLinearConv"); }

bool isQuantizedConv(const OpContext& op) { return op.op().is("ConvInteger") || op.op().is("QLinearConv"); }

StandIn realProduct(const OpContext& op) {
  return {op,
          isQuantizedConv(op) ? "Conv" : "MatMul",
          {factorOf(op.op(), 0).data, factorOf(op.op(), 1).data},
          DType::Double};
}

void requireByteType(const OpContext& op, size_t input) {
  using enum DType;
  if (op.op().is("QLinearMatMul")) {
    requireOneOf(op, input, {Int8, UInt8, Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ});
  } else {
    requireOneOf(op, input, {Int8, UInt8});
  }
}

void requireOneElement(const OpContext& op, size_t input) {
  if (op.inputType(input).elements() != 1) {
    requireShape(op, input, {});
  }
}

/// The shape in which a scale or zero point broadcasts to its factor. There is one for the whole
/// factor, or one for each row on the left, each column on the right, or each filter.
Shape parameterShape(const OpContext& op, size_t side, size_t input) {
  Shape shape = op.inputShape(factorOf(op.op(), side).data);
  if (op.inputType(input).elements() == 1 || shape.size() < 2 || (isQuantizedConv(op) && side == 0)) {
    requireOneElement(op, input);
    return {};
  }
  if (isQuantizedConv(op)) {
    requireShape(op, input, {shape[0]});
    std::fill(shape.begin() + 1, shape.end(), 1);
    return shape;
  }
  if (op.inputType(input).rank() == 1) {
    const int64_t count = shape.end()[side == 0 ? -2 : -1];
    requireShape(op, input, {count});
    return side == 0 ? Shape{count, 1} : Shape{1, count};
  }
  shape.end()[side == 0 ? -1 : -2] = 1;
  requireBroadcastsTo(op, input, shape);
  return op.inputShape(input);
}

/// A factor's scale, in the shape in which it broadcasts to the product.
Array scaleOfProduct(const KernelContext& call, size_t side) {
  const size_t input = factorOf(call.op(), side).scale.value();
  Shape shape = parameterShape(call, side, input);
  if (!shape.empty() && isQuantizedConv(call)) {
    shape.pop_back();
  } else if (!shape.empty() && call.inputType(factorOf(call.op(), 1 - side).data).rank() == 1) {
    shape.erase(shape.end() - (side == 0 ? 1 : 2));
  }
  return call.input(input).reshaped(shape);
}

std::vector<TensorType> inferQuantizedProduct(const OpContext& op) {
  const auto requireScale = [&](size_t input) {
    requireOneOf(op, input, {DType::Float, DType::Float16, DType::BFloat16});
  };
  for (const size_t side : {0, 1}) {
    const auto [data, zeroPoint, scale] = factorOf(op.op(), side);
    requireByteType(op, data);
    requireZeroPointType(op, data, zeroPoint);
    if (op.hasInput(zeroPoint)) {
      parameterShape(op, side, zeroPoint);
    }
    if (scale) {
      requireScale(*scale);
      parameterShape(op, side, *scale);
    }
  }
  const Shape shape = realProduct(op).shape();
  if (!isRequantized(op.op())) {
    return {{.dtype = DType::Int32, .shape = shape}};
  }
  requireScale(resultScaleInput);
  requireByteType(op, resultZeroPointInput);
  requireOneElement(op, resultScaleInput);
  requireOneElement(op, resultZeroPointInput);
  if (op.hasInput(quantizedBiasInput)) {
    requireOneOf(op, quantizedBiasInput, {DType::Int32});
    requireShape(op, quantizedBiasInput, {shape[1]});
  }
  return {{.dtype = op.inputType(resultZeroPointInput).dtype, .shape = shape}};
}

template <typename Formula> Array combinedAs(DType dtype, const Array& a, const Array& b, Formula formula) {
  Array result = Array::allocate({.dtype = dtype, .shape = broadcastShapes(a.shape(), b.shape())});
  mapElements(rowKernels<Types::Floats, 2>(formula), dtype, std::array{a, b}, result);
  return result;
}

void requantize(const KernelContext& call, Array sums) {
  if (call.hasInput(quantizedBiasInput)) {
    Shape perChannel(sums.type().rank() - 1, 1);
    perChannel[0] = sums.shape()[1];
    sums = combinedAs(DType::Double, sums, call.input(quantizedBiasInput).reshaped(perChannel), std::plus{});
  }
  const Array scale =
      combinedAs(DType::Float, scaleOfProduct(call, 0), scaleOfProduct(call, 1), std::multiplies{});
  const Array ratio =
      combinedAs(DType::Float, scale, call.input(resultScaleInput).reshaped({}), std::divides{});
  storeQuantized(combinedAs(DType::Float, sums, ratio, std::multiplies{}),
                 call.input(resultZeroPointInput).reshaped({}), call.output());
}

void quantizedProductKernel(const KernelContext& call) {
  std::vector<Array> factors;
  for (const size_t side : {0, 1}) {
    const QuantizedFactor factor = factorOf(call.op(), side);
    const Array zeroPoint =
        call.hasInput(factor.zeroPoint)
            ? call.input(factor.zeroPoint).reshaped(parameterShape(call, side, factor.zeroPoint))
            : Array();
    factors.push_back(centered(call.input(factor.data), zeroPoint, DType::Double));
  }
  const Array sums = realProduct(call).run(factors);
  if (isRequantized(call.op())) {
    requantize(call, sums);
  } else {
    call.output().assign(sums);
  }
}

template <size_t WeightsInput> void quantizedConvFromOnnx(OnnxNode& node) {
  resolveKernelShape(node, WeightsInput);
  resolveWindow(node);
}

} // namespace

QuantizedFactor factorOf(const Op& op, size_t side) {
  return isRequantized(op)
             ? QuantizedFactor{.data = 3 * side, .zeroPoint = 3 * side + 2, .scale = 3 * side + 1}
             : QuantizedFactor{.data = side, .zeroPoint = side + 2};
}

void addQuantizedProductOps(OpRegistry& registry) {
  const auto add = [&](OpDef def) {
    def.since = 10;
    def.anyElementType = true;
    def.infer = inferQuantizedProduct;
    def.kernel = quantizedProductKernel;
    registry.add(std::move(def));
  };
  const std::vector<AttributeDef> window = windowAttributes({attribute("group", 1)});
  add({.name = "MatMulInteger", .inputs = {2, 4}});
  add({.name = "QLinearMatMul", .inputs = {8}});
  add({.name = "ConvInteger", .inputs = {2, 4}, .attributes = window, .fromOnnx = quantizedConvFromOnnx<1>});
  add({.name = "QLinearConv", .inputs = {8, 9}, .attributes = window, .fromOnnx = quantizedConvFromOnnx<3>});
}

} // namespace graphspec::ops
