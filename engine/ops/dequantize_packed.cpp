// DequantizePacked, which decodes the bytes of a block-quantised tensor.

#include "engine/ops/element_types.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/gguf_formats.hpp"
#include "engine/ops/layer.hpp"
#include "engine/support/suggest.hpp"

#include <ranges>

namespace graphspec::ops {
namespace {

const GgufFormat& getPackedFormat(const OpContext& op) {
  const std::string& name = op.attributes().string("format");
  const std::span<const GgufFormat> formats = getGgufFormats();
  const auto format = std::ranges::find(formats, name, &GgufFormat::name);
  if (format == formats.end()) {
    const auto names = formats | std::views::transform(&GgufFormat::name) | std::ranges::to<std::vector>();
    fail("attribute 'format' cannot be '{}'{}", name, suggestion(name, names));
  }
  return *format;
}

std::vector<TensorType> inferDequantizePacked(const OpContext& op) {
  requireOneOf(op, 0, {DType::UInt8});
  requireRank(op, 0, 1, 1);
  const GgufFormat& format = getPackedFormat(op);
  const TensorType type{.dtype = dtypeFromOnnx(op.attributes().integer("output_dtype")),
                        .shape = op.attributes().ints("shape")};
  if (!isFloat(type.dtype)) {
    fail("attribute 'output_dtype' is {}, but must be float, double, float16 or bfloat16",
         toString(type.dtype));
  }
  checkLimits(type);
  if (type.shape.empty() || type.shape.back() % format.blockElementCount != 0) {
    fail("attribute 'shape' is {}, but its last dimension must be a multiple of {}, the block size of {}",
         toString(type.shape), format.blockElementCount, format.name);
  }
  const int64_t byteCount = type.elements() / format.blockElementCount * format.blockByteCount;
  if (op.inputType(0).elements() != byteCount) {
    fail("the input has {} bytes, but shape {} in format {} needs {}", op.inputType(0).elements(),
         toString(type.shape), format.name, byteCount);
  }
  return {type};
}

void runDequantizePacked(const KernelContext& call) {
  const GgufFormat& format = getPackedFormat(call);
  const bool isOutputFloat = call.output().dtype() == DType::Float;
  const Array decoded =
      isOutputFloat ? call.output() : Array::allocate({.dtype = DType::Float, .shape = call.outputShape()});
  const uint8_t* block = elementsOf<uint8_t>(call.input(0));
  for (int64_t start = 0; start < decoded.elements(); start += format.blockElementCount) {
    format.decodeBlock(block, decoded.span<float>().subspan(start, format.blockElementCount));
    block += format.blockByteCount;
  }
  if (!isOutputFloat) {
    call.output().assign(decoded);
  }
}

} // namespace

void addDequantizePackedOp(OpRegistry& registry) {
  registry.add({.name = "DequantizePacked",
                .since = 29,
                .attributes = {attribute("format", AttributeKind::String), attribute("output_dtype", 1),
                               attribute("shape", AttributeKind::Ints)},
                .infer = inferDequantizePacked,
                .kernel = runDequantizePacked});
}

} // namespace graphspec::ops
