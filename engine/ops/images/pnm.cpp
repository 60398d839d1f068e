// Netpbm's bitmaps, graymaps and pixmaps: P1 to P3 in text, and P4 to P6 in binary.

#include "engine/ops/images/codec.hpp"

namespace graphspec::ops::images {
namespace {

class PnmScanner {
public:
  explicit PnmScanner(Bytes stream) : rest_(stream) {}

  uint8_t byte() {
    expect(!rest_.empty());
    return std::exchange(rest_, rest_.subspan(1))[0];
  }

  /// A decimal number of at most `maxDigits`, after any white space and comments.
  uint32_t number(int maxDigits = 9) {
    uint8_t next = byte();
    for (bool inComment = false; inComment || next == '#' || std::isspace(next) != 0; next = byte()) {
      inComment = next == '#' || (inComment && next != '\n' && next != '\r');
    }
    expect(std::isdigit(next) != 0);
    uint32_t value = next - '0';
    while (--maxDigits > 0 && !rest_.empty() && std::isdigit(rest_[0]) != 0) {
      value = value * 10 + byte() - '0';
    }
    return value;
  }

  uint32_t binarySample(uint32_t largest) {
    const uint32_t first = byte();
    return largest > 255 ? first << 8U | byte() : first;
  }

  /// Each row starts a new byte.
  uint32_t bit(size_t column) {
    bits_ = column % 8 == 0 ? byte() : bits_;
    return bits_ >> (7 - column % 8) & 1U;
  }

private:
  Bytes rest_;
  uint32_t bits_ = 0;
};

} // namespace

Array decodePnm(Bytes stream) {
  PnmScanner scanner(stream.subspan(1));
  const int kind = scanner.byte() - '0';
  expect(kind >= 1 && kind <= 6);
  const bool isBinary = kind > 3;
  const bool isBitmap = kind % 3 == 1;
  const size_t copies = kind % 3 == 0 ? 1 : colorChannels;
  const uint32_t width = scanner.number();
  const uint32_t height = scanner.number();
  const uint32_t largest = isBitmap ? 1 : scanner.number();
  expect(largest > 0 && largest <= 0xFFFF && (!isBinary || std::isspace(scanner.byte()) != 0));

  Array image = allocateImage(height, width);
  const std::span<uint8_t> samples = image.span<uint8_t>();
  for (size_t at = 0; at < samples.size(); at += copies) {
    uint32_t sample = 0;
    if (isBitmap) {
      // A set bit is black.
      sample = 1 - (isBinary ? scanner.bit(at / copies % width) : scanner.number(1));
    } else {
      sample = isBinary ? scanner.binarySample(largest) : scanner.number();
    }
    expect(sample <= largest);
    std::ranges::fill(samples.subspan(at, copies), toByte(sample, largest));
  }
  return image;
}

} // namespace graphspec::ops::images
