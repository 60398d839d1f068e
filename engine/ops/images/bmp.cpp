// Windows bitmaps: with a palette, run lengths or bit fields, under any version of the header.

#include "engine/ops/images/codec.hpp"

#include <array>

namespace graphspec::ops::images {
namespace {

class BmpDecoder {
public:
  explicit BmpDecoder(Bytes stream) : stream_(stream), headerBytes_(field(14, 4)) {
    const bool isOs2 = headerBytes_ == 12;
    expect(isOs2 || headerBytes_ >= 40);
    const int64_t height = isOs2 ? int64_t{field(20, 2)} : static_cast<int32_t>(field(22, 4));
    isTopDown_ = height < 0;
    height_ = static_cast<size_t>(std::abs(height));
    width_ = field(18, isOs2 ? 2 : 4);
    depth_ = field(isOs2 ? 24 : 28, 2);
    compression_ = isOs2 ? uint32_t{Plain} : field(30, 4);
    paletteEntryBytes_ = isOs2 ? 3 : 4;
    if (compression_ == BitFields) {
      masks_ = {field(54, 4), field(58, 4), field(62, 4)};
    } else if (depth_ == 16) {
      masks_ = {0x7C00, 0x03E0, 0x001F};
    }
    image_ = allocateImage(std::abs(height), static_cast<int64_t>(width_));
  }

  Array decode() {
    const size_t start = field(10, 4);
    if (compression_ == Plain || (compression_ == BitFields && depth_ > 8)) {
      readRows(start);
    } else {
      expect((compression_ == Runs8 && depth_ == 8) || (compression_ == Runs4 && depth_ == 4));
      readRuns(start);
    }
    return image_;
  }

private:
  enum Compression : uint8_t { Plain, Runs8, Runs4, BitFields };
  /// What a run of length 0 means. Any other code is a count of literal pixels.
  enum Escape : uint8_t { EndOfRow, EndOfImage, Jump };

  [[nodiscard]] uint32_t field(size_t offset, size_t size) const {
    return readInteger(stream_, offset, size, std::endian::little);
  }

  /// Pixel `index` of those that are packed from `start` on.
  [[nodiscard]] uint32_t pixelAt(size_t start, size_t index) const {
    const size_t bit = index * depth_;
    return depth_ >= 8 ? field(start + bit / 8, depth_ / 8)
                       : field(start + bit / 8, 1) >> (8 - depth_ - bit % 8) & ((1U << depth_) - 1);
  }

  void put(size_t row, size_t column, uint32_t pixel) {
    expect(row < height_);
    // Encoders pad runs to the length of a stored row.
    if (column >= width_) {
      return;
    }
    const uint32_t color = depth_ <= 8 ? field(14 + headerBytes_ + pixel * paletteEntryBytes_, 3) : pixel;
    size_t at = ((isTopDown_ ? row : height_ - 1 - row) * width_ + column) * colorChannels;
    for (const uint32_t mask : masks_) {
      image_.span<uint8_t>()[at++] = mask == 0 ? 0 : toByte(color & mask, mask);
    }
  }

  void readRows(size_t start) {
    expect(std::ranges::contains(std::array{1U, 2U, 4U, 8U, 16U, 24U, 32U}, depth_));
    const size_t rowBytes = (width_ * depth_ + 31) / 32 * 4;
    for (size_t row = 0; row < height_; ++row) {
      for (size_t column = 0; column < width_; ++column) {
        put(row, column, pixelAt(start + row * rowBytes, column));
      }
    }
  }

  void readRuns(size_t at) {
    // Pixels that the runs skip are black.
    std::ranges::fill(image_.span<uint8_t>(), 0);
    const size_t pixelsPerByte = 8 / depth_;
    for (size_t row = 0, column = 0; row < height_;) {
      const size_t length = field(at, 1);
      const size_t code = field(at + 1, 1);
      at += 2;
      if (length > 0) {
        for (size_t index = 0; index < length; ++index) {
          put(row, column++, pixelAt(at - 1, index % pixelsPerByte));
        }
      } else if (code == EndOfImage) {
        return;
      } else if (code == EndOfRow) {
        ++row;
        column = 0;
      } else if (code == Jump) {
        column += field(at++, 1);
        row += field(at++, 1);
      } else {
        for (size_t index = 0; index < code; ++index) {
          put(row, column++, pixelAt(at, index));
        }
        at += (code * depth_ + 15) / 16 * 2;
      }
    }
  }

  Bytes stream_;
  size_t headerBytes_;
  size_t height_ = 0;
  size_t width_ = 0;
  bool isTopDown_ = false;
  /// Bits for each pixel.
  uint32_t depth_ = 0;
  uint32_t compression_ = Plain;
  size_t paletteEntryBytes_ = 0;
  /// Where red, green and blue lie in a pixel, or in an entry of the palette.
  std::array<uint32_t, colorChannels> masks_{0xFF0000, 0x00FF00, 0x0000FF};
  Array image_;
};

} // namespace

Array decodeBmp(Bytes stream) { return BmpDecoder(stream).decode(); }

} // namespace graphspec::ops::images
