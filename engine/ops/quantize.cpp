// Conversions between real numbers and quantised ones.

#include "engine/ops/quantize.hpp"

#include "engine/ops/defined_results.hpp"
#include "engine/ops/elementwise.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/tensor/narrow.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

constexpr size_t scaleInput = 1;
constexpr size_t zeroPointInput = 2;

Array orZero(const Array& zeroPoint) { return zeroPoint ? zeroPoint : Array::zeros({}); }

/// The type that an attribute names, if it is not 0.
std::optional<DType> chosenType(const OpContext& op, std::string_view attribute) {
  const int64_t code = op.attributes().integer(attribute);
  return code == 0 ? std::nullopt : std::optional(dtypeFromOnnx(code));
}

bool isQuantizedType(DType dtype) {
  return isNarrowInteger(dtype) || (isNarrowFloat(dtype) && dtype != DType::Float8E8M0) ||
         (isInteger(dtype) && byteWidth(dtype) <= 2);
}

bool isPerTensor(const OpContext& op) { return op.inputType(scaleInput).elements() == 1; }

/// There is one scale for the tensor, for each position along an axis, or for each block along it.
void checkGranularity(const OpContext& op) {
  const int64_t block = op.attributes().integer("block_size");
  if (block < 0) {
    fail("attribute 'block_size' cannot be {}", block);
  }
  if (!isPerTensor(op)) {
    Shape shape = op.inputShape(0);
    int64_t& length = shape[axisOf(op)];
    length = block == 0 || length == 0 ? length : (length - 1) / block + 1;
    requireShape(op, scaleInput, block == 0 ? Shape{length} : shape);
  }
  if (op.hasInput(zeroPointInput) && (!isPerTensor(op) || op.inputType(zeroPointInput).elements() != 1)) {
    requireShape(op, zeroPointInput, op.inputShape(scaleInput));
  }
}

Array repeatedInBlocks(const Array& perBlock, const Shape& shape, size_t axis, int64_t block) {
  Array repeated = Array::allocate({.dtype = perBlock.dtype(), .shape = shape});
  for (int64_t first = 0; first < shape[axis]; first += block) {
    const Layout to = Layout::dense(shape).sliced(axis, first, std::min(block, shape[axis] - first));
    copyElements(perBlock.data(),
                 Layout::dense(perBlock.shape()).sliced(axis, first / block, 1).broadcastTo(to.shape),
                 repeated.data(), to, byteWidth(perBlock.dtype()));
  }
  return repeated;
}

/// The scale or the zero point, in a shape that broadcasts to the data's.
Array alignedWithData(const KernelContext& call, size_t input) {
  if (!call.hasInput(input)) {
    return {};
  }
  if (isPerTensor(call)) {
    return call.input(input).reshaped({});
  }
  const Shape& data = call.inputShape(0);
  const size_t axis = axisOf(call);
  if (const int64_t block = call.attributes().integer("block_size"); block > 0) {
    return repeatedInBlocks(call.input(input), data, axis, block);
  }
  Shape shape(data.size(), 1);
  shape[axis] = data[axis];
  return call.input(input).reshaped(shape);
}

DType divisionType(const OpContext& op) {
  const DType scale = nativeType(op.inputType(scaleInput).dtype);
  const DType dtype = chosenType(op, "precision").value_or(isFloat(scale) ? scale : DType::Double);
  if (!isFloat(dtype)) {
    fail("attribute 'precision' is {}, but must be a floating-point type", toString(dtype));
  }
  return dtype;
}

Array quotientOf(const Array& x, const Array& scale, DType precision) {
  Array quotient = Array::allocate({.dtype = precision, .shape = x.shape()});
  mapElements(rowKernels<Types::Floats, 2>(std::divides{}), precision,
              std::array{x.cast(precision), scale.cast(precision)}, quotient);
  return quotient;
}

std::vector<TensorType> inferQuantize(const OpContext& op) {
  using enum DType;
  requireOneOf(op, 0, {Float, Float16, BFloat16, Int32});
  requireOneOf(op, scaleInput, {Float, Float16, BFloat16, Int32, Float8E8M0});
  checkGranularity(op);
  divisionType(op);
  const std::optional<DType> chosen = chosenType(op, "output_dtype");
  const DType dtype =
      op.hasInput(zeroPointInput) ? op.inputType(zeroPointInput).dtype : chosen.value_or(UInt8);
  if (chosen.value_or(dtype) != dtype) {
    fail("attribute 'output_dtype' is {}, but the zero point is {}", toString(*chosen), toString(dtype));
  }
  if (!isQuantizedType(dtype)) {
    fail("cannot quantise to {}", toString(dtype));
  }
  return {{.dtype = dtype, .shape = op.inputShape(0)}};
}

void quantizeKernel(const KernelContext& call) {
  storeQuantized(quotientOf(call.input(0), alignedWithData(call, scaleInput), divisionType(call)),
                 alignedWithData(call, zeroPointInput), call.output(), call.attributes().flag("saturate"));
}

std::vector<TensorType> inferDequantize(const OpContext& op) {
  using enum DType;
  if (!isQuantizedType(op.inputType(0).dtype) && op.inputType(0).dtype != Int32) {
    refuseInputType(op, 0, "a quantised type");
  }
  requireOneOf(op, scaleInput, {Float, Float16, BFloat16, Float8E8M0});
  requireZeroPointType(op, 0, zeroPointInput);
  checkGranularity(op);
  const DType dtype = chosenType(op, "output_dtype").value_or(op.inputType(scaleInput).dtype);
  if (!isFloat(dtype)) {
    fail("cannot dequantise to {}; set 'output_dtype' to float, float16 or bfloat16", toString(dtype));
  }
  return {{.dtype = dtype, .shape = op.inputShape(0)}};
}

void dequantizeKernel(const KernelContext& call) {
  mapElements(rowKernels<Types::Floats, 2>(std::multiplies{}), DType::Float,
              std::array{centered(call.input(0), alignedWithData(call, zeroPointInput), DType::Float),
                         alignedWithData(call, scaleInput)},
              call.output());
}

std::vector<TensorType> inferDynamicQuantize(const OpContext& op) {
  requireOneOf(op, 0, {DType::Float});
  return {
      {.dtype = DType::UInt8, .shape = op.inputShape(0)}, {.dtype = DType::Float}, {.dtype = DType::UInt8}};
}

void dynamicQuantizeKernel(const KernelContext& call) {
  float least = 0;
  float greatest = 0;
  for (const float x : call.input(0).span<const float>()) {
    least = std::min(least, x);
    greatest = std::max(greatest, x);
  }
  const auto [scale, zeroPoint] = scaleToCover(least, greatest);
  *elementsOf<float>(call.output(1)) = scale;
  *elementsOf<uint8_t>(call.output(2)) = zeroPoint;
  storeQuantized(quotientOf(call.input(0), call.output(1), DType::Float), call.output(2), call.output());
}

} // namespace

void requireZeroPointType(const OpContext& op, size_t data, size_t zeroPoint) {
  if (op.hasInput(zeroPoint)) {
    requireOneOf(op, zeroPoint, {op.inputType(data).dtype});
  }
}

Array centered(const Array& quantized, const Array& zeroPoint, DType dtype) {
  Array result = Array::allocate({.dtype = dtype, .shape = quantized.shape()});
  mapElements(rowKernels<Types::Floats, 2>(std::minus{}), dtype, std::array{quantized, orZero(zeroPoint)},
              result);
  return result;
}

void storeQuantized(const Array& steps, const Array& zeroPoint, const Array& quantized, bool saturate) {
  const DType wide = computeType(steps.dtype());
  const std::array operands{steps, orZero(zeroPoint)};
  if (isNarrowFloat(quantized.dtype())) {
    const Array sum = Array::allocate({.dtype = wide, .shape = steps.shape()});
    mapElements(rowKernels<Types::Floats, 2>(std::plus{}), wide, operands, sum);
    assignNarrow(quantized, sum, {.saturate = saturate});
    return;
  }
  // NaN becomes the least value.
  constexpr auto formula = [](auto step, auto zero, auto least, auto greatest) {
    return std::min(greatest, std::max(least, std::nearbyint(step) + zero));
  };
  const auto [least, greatest] = integerRange(quantized.dtype());
  mapElements(rowKernels<Types::Floats, 2>(formula), wide, operands, quantized, {least, greatest});
}

ByteScale scaleToCover(float least, float greatest) {
  constexpr float steps = std::numeric_limits<uint8_t>::max();
  least = std::min(least, 0.0F);
  const float range = std::max(greatest, 0.0F) - least;
  // Any scale serves for zeros, but the formula's 0 would divide by zero.
  const float scale = range == 0 ? 1 : range / steps;
  return {.scale = scale,
          .zeroPoint = static_cast<uint8_t>(std::nearbyint(std::min(steps, std::max(0.0F, -least / scale))))};
}

void addQuantizeOps(OpRegistry& registry) {
  std::vector attributes{attribute("axis", 1), attribute("block_size", 0), attribute("output_dtype", 0)};
  registry.add({.name = "DequantizeLinear",
                .since = 10,
                .inputs = {2, 3},
                .attributes = attributes,
                .anyElementType = true,
                .infer = inferDequantize,
                .kernel = dequantizeKernel});
  attributes.insert(attributes.end(), {attribute("precision", 0), attribute("saturate", 1)});
  registry.add({.name = "QuantizeLinear",
                .since = 10,
                .inputs = {2, 3},
                .attributes = attributes,
                .anyElementType = true,
                .isDefined = hasNonzeroScale,
                .infer = inferQuantize,
                .kernel = quantizeKernel});
  registry.add({.name = "DynamicQuantizeLinear",
                .since = 11,
                .outputs = {3},

                .infer = inferDynamicQuantize,
                .kernel = dynamicQuantizeKernel});
}

} // namespace graphspec::ops
