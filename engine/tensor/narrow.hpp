#pragma once

#include "engine/tensor/array.hpp"

// The floats of 8, 6 and 4 bits and the integers of 4 and 2. In memory each element has a byte to
// itself: a float's bit pattern, or an integer's value as int8 or uint8.
namespace graphspec {

/// How a number becomes a narrow float. The defaults are those of ONNX's Cast.
struct Narrowing {
  enum class Rounding : uint8_t { Up, Down, Nearest };

  /// Whether a number out of range becomes the nearest finite one, and not infinity or NaN.
  bool saturate = true;
  /// For float8e8m0 alone. The others round to nearest, with ties to even.
  Rounding rounding = Rounding::Up;
};

/// The same values in the `nativeType` of their type.
[[nodiscard]] Array widenNarrow(const Array& narrow);
/// Converts numbers of any type into `narrow`. Integers round to even and then wrap.
void assignNarrow(const Array& narrow, const Array& source, const Narrowing& how = {});

/// The least and the greatest value of an integer type, narrow or not.
[[nodiscard]] std::pair<double, double> integerRange(DType dtype);

/// The bytes of a type as files store it, where elements under 8 bits share a byte, lowest first.
[[nodiscard]] int64_t packedBytes(const TensorType& type);
[[nodiscard]] std::string packBits(const Array& narrow);
/// `bytes` has the `packedBytes` of `type`.
[[nodiscard]] Array unpackBits(const TensorType& type, std::string_view bytes);

} // namespace graphspec
