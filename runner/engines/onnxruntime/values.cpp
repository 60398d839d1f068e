#include "runner/engines/onnxruntime/values.hpp"

#include "engine/tensor/narrow.hpp"
#include "engine/tensor/text.hpp"
#include "engine/tensor/value.hpp"
#include "runner/spec/onnxruntime_loader.hpp"

#include <ranges>

namespace graphspec::runner::ort {
namespace {

struct ElementTypeMapping {
  DType dtype;
  /// A value of ONNXTensorElementDataType, which differs from ONNX's for the newest types.
  int code;
};

/// The value of ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0, which the headers of release 1.24 lack.
constexpr int float8E8M0Code = 26;

constexpr auto elementTypeMappings = std::to_array<ElementTypeMapping>({
    {DType::Float, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
    {DType::Double, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
    {DType::Float16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
    {DType::BFloat16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
    {DType::Int8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
    {DType::Int16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
    {DType::Int32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
    {DType::Int64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
    {DType::UInt8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
    {DType::UInt16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16},
    {DType::UInt32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32},
    {DType::UInt64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64},
    {DType::Bool, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
    {DType::String, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING},
    {DType::Float8E4M3FN, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN},
    {DType::Float8E4M3FNUZ, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ},
    {DType::Float8E5M2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2},
    {DType::Float8E5M2FNUZ, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ},
    {DType::Float4E2M1, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1},
    {DType::Int4, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4},
    {DType::UInt4, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4},
    {DType::Int2, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2},
    {DType::UInt2, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2},
    {DType::Float8E8M0, float8E8M0Code},
});

[[noreturn]] void throwUnsupportedElementType(DType dtype) {
  fail("ONNX Runtime {} does not support element type {}", getLoadedOnnxRuntimeVersion(), toString(dtype));
}

ONNXTensorElementDataType toElementType(DType dtype) {
  const auto* mapping = std::ranges::find(elementTypeMappings, dtype, &ElementTypeMapping::dtype);
  if (mapping == elementTypeMappings.end()) {
    throwUnsupportedElementType(dtype);
  }
  return static_cast<ONNXTensorElementDataType>(mapping->code);
}

DType toDType(ONNXTensorElementDataType type) {
  const auto* mapping = std::ranges::find(elementTypeMappings, int{type}, &ElementTypeMapping::code);
  if (mapping == elementTypeMappings.end()) {
    fail("ONNX Runtime returned a tensor with ONNXTensorElementDataType {}, which is not supported",
         int{type});
  }
  return mapping->dtype;
}

bool sharesBytes(DType dtype) { return bitWidth(dtype) < CHAR_BIT; }

Ort::Value tensorToValue(const Array& array) {
  const Shape& shape = array.shape();
  checkElementType(array.dtype());
  const ONNXTensorElementDataType type = toElementType(array.dtype());
  if (array.dtype() != DType::String && !sharesBytes(array.dtype())) {
    return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                    array.data(), array.bytes(), shape.data(), shape.size(), type);
  }
  Ort::Value value =
      Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size(), type);
  if (array.dtype() == DType::String) {
    for (size_t index = 0; const Text text : array.span<const Text>()) {
      std::ranges::copy(text.view(), value.GetResizedStringTensorElementBuffer(index++, text.view().size()));
    }
  } else {
    std::ranges::copy(packBits(array), value.GetTensorMutableData<char>());
  }
  return value;
}

Array tensorToArray(Ort::Value value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const TensorType type{.dtype = toDType(info.GetElementType()), .shape = info.GetShape()};
  if (type.elements() == 0) {
    return Array::allocate(type);
  }
  if (type.dtype == DType::String) {
    Strings texts(info.GetElementCount());
    for (size_t index = 0; index < texts.size(); ++index) {
      texts[index] = value.GetStringTensorElement(index);
    }
    return textArray(type.shape, texts);
  }
  const char* const data = value.GetTensorData<char>();
  return sharesBytes(type.dtype) ? unpackBits(type, {data, static_cast<size_t>(packedBytes(type))})
                                 : Array::borrow(type, data, std::make_shared<Ort::Value>(std::move(value)));
}

} // namespace

void checkElementType(DType dtype) {
  if (isNative(dtype)) {
    return;
  }
  // An older release may reject the code, or take it for another type.
  const ONNXTensorElementDataType type = toElementType(dtype);
  try {
    const Ort::Value scalar = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), nullptr, 0, type);
    if (scalar.GetTensorTypeAndShapeInfo().GetElementType() != type) {
      throwUnsupportedElementType(dtype);
    }
  } catch (const Ort::Exception&) {
    throwUnsupportedElementType(dtype);
  }
}

Ort::Value toValue(const Array& array) {
  if (array.type().isTensor()) {
    return tensorToValue(array);
  }
  auto entries = entriesOf(array) | std::views::transform(tensorToValue) | std::ranges::to<std::vector>();
  return Ort::Value::CreateSequence(entries);
}

Array toArray(Ort::Value value, DType dtype) {
  if (!value.HasValue()) {
    return nothing();
  }
  if (value.IsTensor()) {
    return tensorToArray(std::move(value));
  }
  std::vector<Array> entries(value.GetCount());
  for (int index = 0; Array& entry : entries) {
    entry = tensorToArray(value.GetValue(index++, Ort::AllocatorWithDefaultOptions()));
  }
  return makeSequence(entries.empty() ? dtype : entries[0].dtype(), entries);
}

} // namespace graphspec::runner::ort
