#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace graphspec {

/// An element type. The values are ONNX's `TensorProto.DataType` codes.
///
/// Arithmetic is done on the native types, which C++ has. The others, which are string (text.hpp)
/// and the narrow numbers (narrow.hpp), are only stored, moved and converted.
enum class DType : uint8_t {
  Float = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,
};

using Float16 = _Float16;
using BFloat16 = __bf16;

template <typename T>
inline constexpr bool isFloatElement =
    std::is_floating_point_v<T> || std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

[[noreturn]] void refuseNonNative(DType dtype);

/// Calls `visitor.template operator()<T>()` with the C++ type of the elements, which must be native.
template <typename Visitor> constexpr decltype(auto) visitDType(DType dtype, const Visitor& visitor) {
  switch (dtype) {
  case DType::Float: return visitor.template operator()<float>();
  case DType::Double: return visitor.template operator()<double>();
  case DType::Float16: return visitor.template operator()<Float16>();
  case DType::BFloat16: return visitor.template operator()<BFloat16>();
  case DType::Int8: return visitor.template operator()<int8_t>();
  case DType::Int16: return visitor.template operator()<int16_t>();
  case DType::Int32: return visitor.template operator()<int32_t>();
  case DType::Int64: return visitor.template operator()<int64_t>();
  case DType::UInt8: return visitor.template operator()<uint8_t>();
  case DType::UInt16: return visitor.template operator()<uint16_t>();
  case DType::UInt32: return visitor.template operator()<uint32_t>();
  case DType::UInt64: return visitor.template operator()<uint64_t>();
  case DType::Bool: return visitor.template operator()<bool>();
  default: refuseNonNative(dtype);
  }
}

inline constexpr DType nativeDTypes[] = { // NOLINT(*-avoid-c-arrays)
    DType::Float, DType::Double, DType::Float16, DType::BFloat16, DType::Int8,   DType::Int16, DType::Int32,
    DType::Int64, DType::UInt8,  DType::UInt16,  DType::UInt32,   DType::UInt64, DType::Bool};

template <typename T>
inline constexpr DType dtypeOf = [] {
  for (const DType dtype : nativeDTypes) {
    if (visitDType(dtype, []<typename U> { return std::is_same_v<U, std::remove_const_t<T>>; })) {
      return dtype;
    }
  }
  std::unreachable();
}();

/// The native types, and then the others.
[[nodiscard]] std::span<const DType> allDTypes();

/// In memory, where no element is smaller than a byte.
[[nodiscard]] size_t byteWidth(DType dtype);
/// In files.
[[nodiscard]] size_t bitWidth(DType dtype);

[[nodiscard]] bool isNative(DType dtype);
[[nodiscard]] bool isNarrowFloat(DType dtype);
[[nodiscard]] bool isNarrowInteger(DType dtype);
/// For a narrow type, the native one that holds all its values. Any other type is its own.
[[nodiscard]] DType nativeType(DType dtype);

/// These three hold for native types only.
[[nodiscard]] bool isFloat(DType dtype);
/// Signed or unsigned, but not bool.
[[nodiscard]] bool isInteger(DType dtype);
[[nodiscard]] bool isUnsigned(DType dtype);

/// The name in ONNX's text syntax: "float", "int64", ...
[[nodiscard]] std::string_view toString(DType dtype);
[[nodiscard]] std::optional<DType> dtypeFromName(std::string_view name);
/// Refuses, by name, the ONNX types that the engine does not have.
[[nodiscard]] DType dtypeFromOnnx(int64_t code);

} // namespace graphspec
