#pragma once

#include "engine/tensor/array.hpp"

#include <bit>

// Each decoder gives an image as uint8[height, width, 3]: red, green and blue, without any alpha.
// A codec's library is loaded when the first image of its format is met.
namespace graphspec::ops::images {

using Bytes = std::span<const uint8_t>;

/// What a decoder throws for a stream that is corrupt, unsupported or too large.
struct Undecodable : std::exception {};

inline void expect(bool holds) {
  if (!holds) {
    throw Undecodable();
  }
}

inline constexpr int64_t maxPixels = int64_t{1} << 26;
inline constexpr size_t colorChannels = 3;

/// Refuses a size past `maxPixels`.
void expectSize(int64_t height, int64_t width);
/// Uninitialised, so a header that lies costs no memory.
[[nodiscard]] Array allocateImage(int64_t height, int64_t width);
/// Rescales a sample from 0..`largest` to 0..255.
[[nodiscard]] uint8_t toByte(uint64_t sample, uint64_t largest);
/// The unsigned integer in `size` bytes from `offset`, which must lie within the stream.
[[nodiscard]] uint32_t readInteger(Bytes stream, size_t offset, size_t size, std::endian order);

/// For the libraries that read through callbacks.
struct MemoryFile {
  Bytes bytes;
  size_t position = 0;

  /// Returns how many bytes there were.
  size_t read(void* target, size_t count);
};

[[nodiscard]] Array decodeBmp(Bytes stream);
[[nodiscard]] Array decodeJpeg(Bytes stream);
[[nodiscard]] Array decodeJpeg2000(Bytes stream);
[[nodiscard]] Array decodePng(Bytes stream);
[[nodiscard]] Array decodePnm(Bytes stream);
[[nodiscard]] Array decodeTiff(Bytes stream);
[[nodiscard]] Array decodeWebp(Bytes stream);

} // namespace graphspec::ops::images
