#include "engine/tensor/narrow.hpp"

#include <array>
#include <climits>
#include <cmath>
#include <limits>

namespace graphspec {
namespace {

/// A float with a sign, an exponent and a mantissa. Codes are bit patterns without the sign.
struct FloatFormat {
  int mantissaBits;
  int bias;
  unsigned signBit;
  unsigned largest;
  /// What a number too large becomes if it does not saturate: infinity, NaN or `largest`.
  unsigned overflow;
  /// What NaN becomes. Types of 6 and 4 bits have no NaN and give -0, like ONNX's reference evaluator.
  unsigned nan;

  /// Whether the one NaN takes the place of -0.
  [[nodiscard]] bool hasUnsignedZero() const { return overflow == signBit; }

  [[nodiscard]] float decode(unsigned bits) const {
    const unsigned code = bits & (signBit - 1);
    const float sign = (bits & signBit) != 0 ? -1 : 1;
    if (code > largest || (hasUnsignedZero() && bits == nan)) {
      using Limits = std::numeric_limits<float>;
      return code == overflow && overflow != nan ? sign * Limits::infinity() : Limits::quiet_NaN();
    }
    // Subnormal numbers are as far apart as those of the first exponent.
    const unsigned binade = std::max(code >> mantissaBits, 1U) - 1;
    return std::ldexp(sign * static_cast<float>(code - (binade << mantissaBits)),
                      static_cast<int>(binade) + 1 - bias - mantissaBits);
  }

  [[nodiscard]] unsigned encode(double value, bool saturate) const {
    const unsigned sign = std::signbit(value) ? signBit : 0;
    if (std::isnan(value)) {
      return sign | nan;
    }
    const double size = std::min(std::abs(value), double{std::numeric_limits<float>::max()});
    const int exponent = std::max(std::ilogb(size), 1 - bias);
    // A mantissa that rounds up to the next power of two carries into the exponent.
    const unsigned code = (static_cast<unsigned>(exponent + bias - 1) << mantissaBits) +
                          static_cast<unsigned>(std::nearbyint(std::ldexp(size, mantissaBits - exponent)));
    if (code > largest) {
      return sign | (saturate ? largest : overflow);
    }
    return code == 0 && hasUnsignedZero() ? 0 : sign | code;
  }
};

FloatFormat formatOf(DType dtype) {
  switch (dtype) {
  case DType::Float8E4M3FN: return {3, 7, 0x80, 0x7E, 0x7F, 0x7F};
  case DType::Float8E4M3FNUZ: return {3, 8, 0x80, 0x7F, 0x80, 0x80};
  case DType::Float8E5M2: return {2, 15, 0x80, 0x7B, 0x7C, 0x7E};
  case DType::Float8E5M2FNUZ: return {2, 16, 0x80, 0x7F, 0x80, 0x80};
  case DType::Float6E2M3: return {3, 1, 0x20, 0x1F, 0x1F, 0x20};
  case DType::Float6E3M2: return {2, 3, 0x20, 0x1F, 0x1F, 0x20};
  case DType::Float4E2M1: return {1, 1, 0x8, 0x7, 0x7, 0x8};
  default: failInternally("{} has no sign and mantissa", toString(dtype));
  }
}

// float8e8m0 is an exponent alone.
constexpr int powerBias = 127;
constexpr unsigned powerNaN = 0xFF;

float decodePower(unsigned bits) {
  return bits == powerNaN ? std::numeric_limits<float>::quiet_NaN()
                          : std::ldexp(1.0F, static_cast<int>(bits) - powerBias);
}

unsigned encodePower(double value, const Narrowing& how) {
  const double size = std::clamp(std::abs(value), 0x1p-127, 0x1p127);
  if (std::isnan(value) || (size != std::abs(value) && !how.saturate)) {
    return powerNaN;
  }
  const int exponent = std::ilogb(size);
  const double mantissa = std::ldexp(size, -exponent);
  const bool up = how.rounding == Narrowing::Rounding::Nearest
                      ? mantissa >= 1.5
                      : how.rounding == Narrowing::Rounding::Up && mantissa > 1;
  return static_cast<unsigned>(exponent + powerBias + (up ? 1 : 0));
}

/// Keeps the low bits that `dtype` has, and extends the sign of a signed integer.
uint8_t lowBits(uint64_t bits, DType dtype) {
  const size_t spare = CHAR_BIT - bitWidth(dtype);
  const auto high = static_cast<uint8_t>(bits << spare);
  return static_cast<uint8_t>(nativeType(dtype) == DType::Int8 ? static_cast<int8_t>(high) >> spare
                                                               : high >> spare);
}

} // namespace

Array widenNarrow(const Array& narrow) {
  const DType dtype = narrow.dtype();
  if (!isNarrowFloat(dtype)) {
    return narrow.viewedAs(nativeType(dtype));
  }
  std::array<float, 1 << CHAR_BIT> values{};
  for (unsigned bits = 0; bits < values.size(); ++bits) {
    values[bits] = dtype == DType::Float8E8M0 ? decodePower(bits) : formatOf(dtype).decode(bits);
  }
  Array wide = Array::allocate({.dtype = DType::Float, .shape = narrow.shape()});
  std::ranges::transform(narrow.bits().span<const uint8_t>(), wide.span<float>().begin(),
                         [&](uint8_t bits) { return values[bits]; });
  return wide;
}

void assignNarrow(const Array& narrow, const Array& source, const Narrowing& how) {
  const DType dtype = narrow.dtype();
  const auto convertAll = [&](const auto& values, const auto& convert) {
    std::ranges::transform(values, narrow.bits().span<uint8_t>().begin(),
                           [&](auto value) { return static_cast<uint8_t>(convert(value)); });
  };
  if (dtype == DType::Float8E8M0) {
    convertAll(source.toDoubles(), [&](double value) { return encodePower(value, how); });
  } else if (isNarrowFloat(dtype)) {
    convertAll(source.toDoubles(),
               [&, format = formatOf(dtype)](double value) { return format.encode(value, how.saturate); });
  } else if (isInteger(nativeType(source.dtype()))) {
    convertAll(source.toInts(), [&](int64_t value) { return lowBits(static_cast<uint64_t>(value), dtype); });
  } else {
    convertAll(source.toDoubles(),
               [&](double value) { return lowBits(static_cast<uint64_t>(std::llrint(value)), dtype); });
  }
}

std::pair<double, double> integerRange(DType dtype) {
  const double count = std::ldexp(1.0, static_cast<int>(bitWidth(dtype)));
  return isUnsigned(nativeType(dtype)) ? std::pair(0.0, count - 1) : std::pair(-count / 2, count / 2 - 1);
}

int64_t packedBytes(const TensorType& type) {
  return (type.elements() * static_cast<int64_t>(bitWidth(type.dtype)) + CHAR_BIT - 1) / CHAR_BIT;
}

std::string packBits(const Array& narrow) {
  const size_t width = bitWidth(narrow.dtype());
  std::string bytes(static_cast<size_t>(packedBytes(narrow.type())), '\0');
  const Array bits = narrow.bits();
  for (size_t bitOffset = 0; const uint8_t element : bits.span<const uint8_t>()) {
    // A 6-bit element may continue in the next byte.
    unsigned shifted = (element & ((1U << width) - 1)) << bitOffset % CHAR_BIT;
    for (size_t index = bitOffset / CHAR_BIT; shifted != 0; ++index, shifted >>= CHAR_BIT) {
      bytes[index] = static_cast<char>(bytes[index] | shifted);
    }
    bitOffset += width;
  }
  return bytes;
}

Array unpackBits(const TensorType& type, std::string_view bytes) {
  const size_t width = bitWidth(type.dtype);
  const Array bits = Array::allocate(type).bits();
  for (size_t bitOffset = 0; uint8_t& element : bits.span<uint8_t>()) {
    const unsigned firstByte = static_cast<uint8_t>(bytes[bitOffset / CHAR_BIT]);
    const unsigned lastByte = static_cast<uint8_t>(bytes[(bitOffset + width - 1) / CHAR_BIT]);
    element = lowBits((firstByte | lastByte << CHAR_BIT) >> bitOffset % CHAR_BIT, type.dtype);
    bitOffset += width;
  }
  return bits.viewedAs(type.dtype);
}

} // namespace graphspec
