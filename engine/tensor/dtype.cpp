#include "engine/tensor/dtype.hpp"

#include "engine/support/error.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace graphspec {
namespace {

/// Indexed by ONNX's code.
constexpr auto onnxNames = std::to_array<std::string_view>(
    {"undefined",      "float",      "uint8",          "int8",       "uint16",    "int16",
     "int32",          "int64",      "string",         "bool",       "float16",   "double",
     "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
     "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
     "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"});

constexpr auto everyDType = [] {
  constexpr std::array others{
      DType::Float8E4M3FN, DType::Float8E4M3FNUZ, DType::Float8E5M2, DType::Float8E5M2FNUZ, DType::Float8E8M0,
      DType::Float6E2M3,   DType::Float6E3M2,     DType::Float4E2M1, DType::Int4,           DType::UInt4,
      DType::Int2,         DType::UInt2,          DType::String};
  std::array<DType, std::size(nativeDTypes) + others.size()> all;
  std::ranges::copy(others, std::ranges::copy(nativeDTypes, all.begin()).out);
  return all;
}();

} // namespace

void refuseNonNative(DType dtype) { fail("element type {} is not supported here", toString(dtype)); }

std::span<const DType> allDTypes() { return everyDType; }

size_t byteWidth(DType dtype) {
  if (!isNative(dtype)) {
    return dtype == DType::String ? sizeof(uint64_t) : 1;
  }
  return visitDType(dtype, []<typename T> { return sizeof(T); });
}

size_t bitWidth(DType dtype) {
  switch (dtype) {
  case DType::Int2:
  case DType::UInt2: return 2;
  case DType::Int4:
  case DType::UInt4:
  case DType::Float4E2M1: return 4;
  case DType::Float6E2M3:
  case DType::Float6E3M2: return 6;
  default: return CHAR_BIT * byteWidth(dtype);
  }
}

bool isNative(DType dtype) { return dtype <= DType::BFloat16 && dtype != DType::String; }

bool isNarrowFloat(DType dtype) { return dtype > DType::BFloat16 && !isNarrowInteger(dtype); }

bool isNarrowInteger(DType dtype) {
  return dtype == DType::Int4 || dtype == DType::UInt4 || dtype == DType::Int2 || dtype == DType::UInt2;
}

DType nativeType(DType dtype) {
  if (isNarrowInteger(dtype)) {
    return dtype == DType::Int4 || dtype == DType::Int2 ? DType::Int8 : DType::UInt8;
  }
  return isNarrowFloat(dtype) ? DType::Float : dtype;
}

bool isFloat(DType dtype) {
  return isNative(dtype) && visitDType(dtype, []<typename T> { return isFloatElement<T>; });
}

bool isInteger(DType dtype) { return isNative(dtype) && !isFloat(dtype) && dtype != DType::Bool; }

bool isUnsigned(DType dtype) {
  return isInteger(dtype) && visitDType(dtype, []<typename T> { return std::is_unsigned_v<T>; });
}

std::string_view toString(DType dtype) { return onnxNames.at(std::to_underlying(dtype)); }

std::optional<DType> dtypeFromName(std::string_view name) {
  const auto* found = std::ranges::find(everyDType, name, [](DType dtype) { return toString(dtype); });
  return found == everyDType.end() ? std::nullopt : std::optional(*found);
}

DType dtypeFromOnnx(int64_t code) {
  if (code < 0 || std::cmp_greater_equal(code, onnxNames.size())) {
    fail("{} is not an ONNX element type", code);
  }
  const std::string_view name = onnxNames[static_cast<size_t>(code)];
  const std::optional<DType> dtype = dtypeFromName(name);
  if (!dtype) {
    fail("element type {} is not supported", name);
  }
  return *dtype;
}

} // namespace graphspec
