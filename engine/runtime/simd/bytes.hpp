#pragma once

#include <cstdint>
#include <span>
#include <utility>

// Rows of quantised bytes. They are all handled as unsigned: flipping the top bit of an int8 adds
// 128 to it, which changes nothing if its zero point moves too.
namespace graphspec::runtime::simd {

inline constexpr uint8_t topBit = 0x80;

struct ByteCode {
  /// After the flip.
  int32_t zeroPoint;
  /// `topBit` or 0.
  uint8_t flip;
};

/// One row of a product of raw bytes, and what turns it into the product of their values:
/// `sums + moreSums + offsets - rowSum * zeroPoints`.
struct RawSums {
  int64_t length;
  const int32_t* sums;
  /// May be null.
  const int32_t* moreSums;
  const int32_t* offsets;
  int32_t rowSum;
  const int32_t* zeroPoints;
};

struct ByteKernels {
  /// The least and the greatest of the numbers and 0.
  std::pair<float, float> (*range)(std::span<const float> x);
  void (*quantize)(std::span<const float> x, float scale, ByteCode code, uint8_t* y);
  void (*dequantize)(std::span<const uint8_t> x, float scale, ByteCode code, float* y);
  /// Stores the flipped bytes, or with `rest` two halves that add up to them, and gives their sum.
  int32_t (*stage)(std::span<const uint8_t> x, uint8_t flip, uint8_t* y, uint8_t* rest);
  void (*toIntegers)(const RawSums& row, int32_t* y);
  void (*toFloats)(const RawSums& row, float* y);
  void (*toBytes)(const RawSums& row, const float* ratios, ByteCode code, uint8_t* y);
};

[[nodiscard]] const ByteKernels& byteKernels();

} // namespace graphspec::runtime::simd
