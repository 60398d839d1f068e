#include "engine/ops/gguf_formats.hpp"

#include "engine/tensor/dtype.hpp"

#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <cstring>

// Each `decode` function returns the element at `index` of one block. The order of the floating-point
// operations is part of ONNX's specification.
namespace graphspec::ops {
namespace {

/// Returns field `index` of `word`, whose fields have `bitCount` bits each and start at the lowest bit.
constexpr int extractBitField(uint32_t word, int bitCount, int index) {
  return static_cast<int>(word >> (bitCount * index) & ((1U << bitCount) - 1));
}

/// The little-endian fields of one block. Offsets are in bytes.
struct GgufBlock {
  const uint8_t* bytes;

  template <typename T> [[nodiscard]] T readValue(int offset) const {
    T value;
    std::memcpy(&value, bytes + offset, sizeof(value));
    return value;
  }

  [[nodiscard]] float readHalf(int offset) const { return static_cast<float>(readValue<Float16>(offset)); }

  /// Returns element `index` of an array of `bitCount`-bit fields. Within each group of `groupByteCount`
  /// bytes, the lowest fields of all bytes come first, then the next higher fields.
  [[nodiscard]] int readField(int offset, int bitCount, int index, int groupByteCount = 1) const {
    const int groupFieldCount = groupByteCount * CHAR_BIT / bitCount;
    const int byteIndex = offset + index / groupFieldCount * groupByteCount + index % groupByteCount;
    return extractBitField(bytes[byteIndex], bitCount, index % groupFieldCount / groupByteCount);
  }
};

/// A table with `rowLength` columns. `hexDigits` packs one `bitCount`-bit index into `values` for each cell.
struct Codebook {
  int rowLength;
  std::array<int, 8> values;
  int bitCount;
  std::string_view hexDigits;

  /// Returns the cell of `row` in column `index % rowLength`.
  [[nodiscard]] float getValue(int row, int index) const {
    const int bitOffset = (row * rowLength + index % rowLength) * bitCount;
    // The first of a byte's two digits holds its high bits.
    const char digit = hexDigits[(bitOffset / 4) ^ 1];
    const int nibble = digit <= '9' ? digit - '0' : digit - 'a' + 10;
    return static_cast<float>(values[extractBitField(nibble, bitCount, bitOffset % 4 / bitCount)]);
  }
};

#include "gguf_codebooks.inc"

constexpr std::array<float, 16> iq4Values{-127, -104, -83, -65, -49, -35, -22, -10,
                                          1,    13,   25,  38,  53,  69,  89,  113};
/// Twice the values of float4e2m1, with no negative zero.
constexpr std::array<float, 16> doubledFp4Values{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

float multiplyByInteger(float scale, int factor) { return scale * static_cast<float>(factor); }

float decodeQ1Type0(GgufBlock block, int index) {
  return block.readField(2, 1, index) != 0 ? block.readHalf(0) : -block.readHalf(0);
}

float decodeQ2Type0(GgufBlock block, int index) {
  return multiplyByInteger(block.readHalf(0), block.readField(2, 2, index) - 1);
}

float decodeQ4Type0(GgufBlock block, int index) {
  return multiplyByInteger(block.readHalf(0), block.readField(2, 4, index, 16) - 8);
}

float decodeQ4Type1(GgufBlock block, int index) {
  return multiplyByInteger(block.readHalf(0), block.readField(4, 4, index, 16)) + block.readHalf(2);
}

/// Reads from 32 high bits at `offset`, which are followed by 32 low nibbles.
int readQ5Code(GgufBlock block, int offset, int index) {
  return block.readField(offset + 4, 4, index, 16) | block.readField(offset, 1, index) << 4;
}

float decodeQ5Type0(GgufBlock block, int index) {
  return multiplyByInteger(block.readHalf(0), readQ5Code(block, 2, index) - 16);
}

float decodeQ5Type1(GgufBlock block, int index) {
  return multiplyByInteger(block.readHalf(0), readQ5Code(block, 4, index)) + block.readHalf(2);
}

template <typename Scale, int CodeOffset> float decodeQ8(GgufBlock block, int index) {
  return static_cast<float>(block.readValue<Scale>(0)) * block.readValue<int8_t>(CodeOffset + index);
}

float decodeQ2K(GgufBlock block, int index) {
  const int scaleAndMin = block.bytes[index / 16];
  const float scale = multiplyByInteger(block.readHalf(80), scaleAndMin & 15);
  return multiplyByInteger(scale, block.readField(16, 2, index, 32)) -
         multiplyByInteger(block.readHalf(82), scaleAndMin >> 4);
}

float decodeQ3K(GgufBlock block, int index) {
  const int group = index / 16;
  const int scale = block.readField(96, 4, group, 8) | block.readField(104, 2, group, 4) << 4;
  const int code = block.readField(32, 2, index, 32) | block.readField(0, 1, index, 32) << 2;
  return multiplyByInteger(multiplyByInteger(block.readHalf(108), scale - 32), code - 4);
}

/// Applies the 6-bit scale and minimum of a group of 32 elements to `code`. Bytes 4 to 15 hold them.
float applyGroupScaleAndMin(GgufBlock block, int group, int code) {
  const auto readFactor = [&](int half) {
    const int byte = block.bytes[4 + 4 * half + group % 4];
    return group < 4 ? byte & 63 : extractBitField(block.bytes[8 + group], 4, half) | byte >> 6 << 4;
  };
  return multiplyByInteger(multiplyByInteger(block.readHalf(0), readFactor(0)), code) -
         multiplyByInteger(block.readHalf(2), readFactor(1));
}

float decodeQ4K(GgufBlock block, int index) {
  return applyGroupScaleAndMin(block, index / 32, block.readField(16, 4, index, 32));
}

float decodeQ5K(GgufBlock block, int index) {
  return applyGroupScaleAndMin(block, index / 32,
                               block.readField(48, 4, index, 32) | block.readField(16, 1, index, 32) << 4);
}

float decodeQ6K(GgufBlock block, int index) {
  const int code = block.readField(0, 4, index, 64) | block.readField(128, 2, index, 32) << 4;
  return multiplyByInteger(block.readHalf(208) * block.readValue<int8_t>(192 + index / 16), code - 32);
}

float applySignBit(float value, int signBit) { return signBit != 0 ? -value : value; }

/// Returns the sign bit of element `index % 8`. `signBits` has seven bits, and the eighth is their parity.
int getSignBitWithParity(int signBits, int index) {
  return index % 8 == 7 ? std::popcount(static_cast<unsigned>(signBits)) % 2 : signBits >> index % 8 & 1;
}

float computeIqScale(GgufBlock block, int scale, float step) {
  return block.readHalf(0) * (0.5F + static_cast<float>(scale)) * step;
}

/// `word` belongs to a group of 32 elements. It has four 7-bit fields of signs, and then a 4-bit scale.
float applyIqXxsWord(GgufBlock block, uint32_t word, float step, float value, int index) {
  return applySignBit(computeIqScale(block, extractBitField(word, 4, 7), step) * value,
                      getSignBitWithParity(extractBitField(word, 7, index % 32 / 8), index));
}

float decodeIq2Xxs(GgufBlock block, int index) {
  const int groupOffset = 2 + index / 32 * 8;
  const float value = iq2xxsCodebook.getValue(block.bytes[groupOffset + index % 32 / 8], index);
  return applyIqXxsWord(block, block.readValue<uint32_t>(groupOffset + 4), 0.25F, value, index);
}

float decodeIq3Xxs(GgufBlock block, int index) {
  const float value = iq3xxsCodebook.getValue(block.bytes[2 + index / 4], index);
  return applyIqXxsWord(block, block.readValue<uint32_t>(66 + index / 32 * 4), 0.5F, value, index);
}

float decodeIq2Xs(GgufBlock block, int index) {
  const int word = block.readValue<uint16_t>(2 + index / 8 * 2);
  const float scale = computeIqScale(block, block.readField(66, 4, index / 16), 0.25F);
  return applySignBit(scale * iq2xsCodebook.getValue(word & 511, index),
                      getSignBitWithParity(word >> 9, index));
}

float decodeIq2S(GgufBlock block, int index) {
  const int row = block.bytes[2 + index / 8] | block.readField(66, 2, index / 8) << 8;
  const float scale = computeIqScale(block, block.readField(74, 4, index / 16), 0.25F);
  return applySignBit(scale * iq2sCodebook.getValue(row, index), block.readField(34, 1, index));
}

float decodeIq3S(GgufBlock block, int index) {
  const int row = block.bytes[2 + index / 4] | block.readField(66, 1, index / 4) << 8;
  const float scale = multiplyByInteger(block.readHalf(0), 2 * block.readField(106, 4, index / 32) + 1);
  return applySignBit(scale * iq3sCodebook.getValue(row, index), block.readField(74, 1, index));
}

float getShiftedIq1Value(int row, int index, int shiftSignBit) {
  return iq1sCodebook.getValue(row, index) + applySignBit(0.125F, shiftSignBit);
}

float decodeIq1S(GgufBlock block, int index) {
  const int word = block.readValue<uint16_t>(34 + index / 32 * 2);
  const int row = block.bytes[2 + index / 8] | extractBitField(word, 3, index % 32 / 8) << 8;
  return multiplyByInteger(block.readHalf(0), 2 * extractBitField(word, 3, 4) + 1) *
         getShiftedIq1Value(row, index, word >> 15);
}

float decodeIq1M(GgufBlock block, int index) {
  // Each of four words has four 3-bit scales, and then one nibble of the block's float16 scale.
  const auto words = block.readValue<std::array<uint16_t, 4>>(48);
  uint16_t blockScaleBits = 0;
  for (int nibble = 0; nibble < 4; ++nibble) {
    blockScaleBits |= words[nibble] >> 12 << 4 * nibble;
  }
  const int scale = extractBitField(words[index / 64], 3, index % 64 / 16);
  const int highBits = block.readField(32, 4, index / 8);
  return multiplyByInteger(static_cast<float>(std::bit_cast<Float16>(blockScaleBits)), 2 * scale + 1) *
         getShiftedIq1Value(block.bytes[index / 8] | (highBits & 7) << 8, index, highBits >> 3);
}

float decodeIq4Nl(GgufBlock block, int index) {
  return block.readHalf(0) * iq4Values[block.readField(2, 4, index, 16)];
}

float decodeIq4Xs(GgufBlock block, int index) {
  const int scale = block.readField(4, 4, index / 32) | block.readField(2, 2, index / 32) << 4;
  return multiplyByInteger(block.readHalf(0), scale - 32) * iq4Values[block.readField(8, 4, index, 16)];
}

float decodeTq1(GgufBlock block, int index) {
  // A byte is a base-3 fraction of up to five digits. The bytes form groups of 32, 16 and 4.
  constexpr int digitsPerByte = 5;
  constexpr std::array powersOfThree{1, 3, 9, 27, 81};
  const int groupByteCount = index < 160 ? 32 : index < 240 ? 16 : 4;
  const int groupOffset = index < 160 ? 0 : index < 240 ? 32 : 48;
  const int indexInGroup = index - groupOffset * digitsPerByte;
  const int byte = block.bytes[groupOffset + indexInGroup % groupByteCount];
  const int digit = byte * powersOfThree[indexInGroup / groupByteCount] % 256 * 3 / 256;
  return multiplyByInteger(block.readHalf(52), digit - 1);
}

float decodeTq2(GgufBlock block, int index) {
  return multiplyByInteger(block.readHalf(64), block.readField(0, 2, index, 32) - 1);
}

float decodeMxFp4(GgufBlock block, int index) {
  return std::ldexp(1.0F, block.bytes[0] - 128) * doubledFp4Values[block.readField(1, 4, index, 16)];
}

float decodeNvFp4(GgufBlock block, int index) {
  // The scale is an unsigned float8e4m3fn, except that the code of NaN means zero.
  const int scaleBits = block.bytes[index / 16];
  const int exponent = scaleBits >> 3 & 15;
  const int significand = scaleBits == 127 ? 0 : (scaleBits & 7) + (exponent > 0 ? 8 : 0);
  return std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 11) *
         doubledFp4Values[block.readField(4, 4, index, 8)];
}

template <auto DecodeElement> void decodeGgufBlock(const uint8_t* block, std::span<float> output) {
  for (int index = 0; float& element : output) {
    element = DecodeElement(GgufBlock{block}, index++);
  }
}

constexpr auto ggufFormats = std::to_array<GgufFormat>({
    {"gguf:q1_0", 128, 18, decodeGgufBlock<decodeQ1Type0>},
    {"gguf:q2_0", 64, 18, decodeGgufBlock<decodeQ2Type0>},
    {"gguf:q4_0", 32, 18, decodeGgufBlock<decodeQ4Type0>},
    {"gguf:q4_1", 32, 20, decodeGgufBlock<decodeQ4Type1>},
    {"gguf:q5_0", 32, 22, decodeGgufBlock<decodeQ5Type0>},
    {"gguf:q5_1", 32, 24, decodeGgufBlock<decodeQ5Type1>},
    {"gguf:q8_0", 32, 34, decodeGgufBlock<decodeQ8<Float16, 2>>},
    {"gguf:q8_1", 32, 36, decodeGgufBlock<decodeQ8<Float16, 4>>},
    {"gguf:q2_k", 256, 84, decodeGgufBlock<decodeQ2K>},
    {"gguf:q3_k", 256, 110, decodeGgufBlock<decodeQ3K>},
    {"gguf:q4_k", 256, 144, decodeGgufBlock<decodeQ4K>},
    {"gguf:q5_k", 256, 176, decodeGgufBlock<decodeQ5K>},
    {"gguf:q6_k", 256, 210, decodeGgufBlock<decodeQ6K>},
    {"gguf:q8_k", 256, 292, decodeGgufBlock<decodeQ8<float, 4>>},
    {"gguf:iq1_s", 256, 50, decodeGgufBlock<decodeIq1S>},
    {"gguf:iq1_m", 256, 56, decodeGgufBlock<decodeIq1M>},
    {"gguf:iq2_xxs", 256, 66, decodeGgufBlock<decodeIq2Xxs>},
    {"gguf:iq2_xs", 256, 74, decodeGgufBlock<decodeIq2Xs>},
    {"gguf:iq2_s", 256, 82, decodeGgufBlock<decodeIq2S>},
    {"gguf:iq3_xxs", 256, 98, decodeGgufBlock<decodeIq3Xxs>},
    {"gguf:iq3_s", 256, 110, decodeGgufBlock<decodeIq3S>},
    {"gguf:iq4_nl", 32, 18, decodeGgufBlock<decodeIq4Nl>},
    {"gguf:iq4_xs", 256, 136, decodeGgufBlock<decodeIq4Xs>},
    {"gguf:tq1_0", 256, 54, decodeGgufBlock<decodeTq1>},
    {"gguf:tq2_0", 256, 66, decodeGgufBlock<decodeTq2>},
    {"gguf:mxfp4", 32, 17, decodeGgufBlock<decodeMxFp4>},
    {"gguf:nvfp4", 64, 36, decodeGgufBlock<decodeNvFp4>},
});

} // namespace

std::span<const GgufFormat> getGgufFormats() { return ggufFormats; }

} // namespace graphspec::ops
