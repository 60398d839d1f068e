#include "engine/ops/images/codec.hpp"

namespace graphspec::ops::images {

void expectSize(int64_t height, int64_t width) {
  expect(height > 0 && width > 0 && height <= maxPixels / width);
}

Array allocateImage(int64_t height, int64_t width) {
  expectSize(height, width);
  return Array::allocate({.dtype = DType::UInt8, .shape = {height, width, colorChannels}});
}

uint8_t toByte(uint64_t sample, uint64_t largest) {
  return static_cast<uint8_t>((sample * 255 + largest / 2) / largest);
}

uint32_t readInteger(Bytes stream, size_t offset, size_t size, std::endian order) {
  expect(offset <= stream.size() && size <= stream.size() - offset);
  uint32_t value = 0;
  for (size_t index = 0; index < size; ++index) {
    value = value << 8U | stream[offset + (order == std::endian::big ? index : size - 1 - index)];
  }
  return value;
}

size_t MemoryFile::read(void* target, size_t count) {
  const Bytes rest = bytes.subspan(std::min(position, bytes.size()));
  count = std::min(count, rest.size());
  std::ranges::copy(rest.first(count), static_cast<uint8_t*>(target));
  position += count;
  return count;
}

} // namespace graphspec::ops::images
