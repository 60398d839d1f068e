#include "engine/ops/images/codec.hpp"
#include "engine/support/shared_library.hpp"

#include <openjpeg-2.5/openjpeg.h>

#include <array>
#include <cmath>

namespace graphspec::ops::images {
namespace {

constexpr int64_t maxJpeg2000Tiles = 1 << 14;
constexpr uint32_t maxJpeg2000Components = 4;
/// The markers SOC and SIZ.
constexpr std::array<uint8_t, 4> codestreamStart{0xFF, 0x4F, 0xFF, 0x51};

const SharedLibrary& libopenjp2() {
  static const SharedLibrary library("libopenjp2.so.7");
  return library;
}

/// The library allocates for each component of each tile while it is still reading the header.
void expectModestCodestreams(Bytes stream) {
  while (const auto found = std::ranges::search(stream, codestreamStart)) {
    stream = Bytes(found.end(), stream.end());
    const auto field = [&](size_t offset) -> int64_t {
      return readInteger(stream, offset, 4, std::endian::big);
    };
    expectSize(field(8) - field(16), field(4) - field(12));
    const auto tilesAlong = [&](size_t axis) {
      const int64_t tile = field(20 + 4 * axis);
      expect(tile > 0);
      return std::clamp<int64_t>((field(4 + 4 * axis) - field(28 + 4 * axis) + tile - 1) / tile, 1,
                                 maxPixels);
    };
    expect(tilesAlong(0) * tilesAlong(1) <= maxJpeg2000Tiles &&
           readInteger(stream, 36, 2, std::endian::big) <= maxJpeg2000Components);
  }
}

using OpjHandle = std::unique_ptr<void*, void (*)(void**)>;

OpjHandle openOpjStream(MemoryFile& file) {
  const SharedLibrary& library = libopenjp2();
  OpjHandle stream(GRAPHSPEC_FIND(library, opj_stream_default_create)(OPJ_TRUE),
                   GRAPHSPEC_FIND(library, opj_stream_destroy));
  expect(stream != nullptr);
  const opj_stream_read_fn read = [](void* target, size_t count, void* from) {
    const size_t got = static_cast<MemoryFile*>(from)->read(target, count);
    return got > 0 ? got : std::numeric_limits<size_t>::max();
  };
  const opj_stream_skip_fn skip = [](OPJ_OFF_T count, void* from) {
    static_cast<MemoryFile*>(from)->position += static_cast<size_t>(count);
    return count;
  };
  const opj_stream_seek_fn seek = [](OPJ_OFF_T position, void* from) {
    static_cast<MemoryFile*>(from)->position = static_cast<size_t>(position);
    return OPJ_TRUE;
  };
  GRAPHSPEC_FIND(library, opj_stream_set_user_data)(stream.get(), &file, nullptr);
  GRAPHSPEC_FIND(library, opj_stream_set_user_data_length)(stream.get(), file.bytes.size());
  GRAPHSPEC_FIND(library, opj_stream_set_read_function)(stream.get(), read);
  GRAPHSPEC_FIND(library, opj_stream_set_skip_function)(stream.get(), skip);
  GRAPHSPEC_FIND(library, opj_stream_set_seek_function)(stream.get(), seek);
  return stream;
}

/// A component may have fewer samples than the image has pixels, any precision, and a sign.
void copyComponent(const opj_image_comp_t& component, const Array& image, size_t channel) {
  expect(component.data != nullptr && component.w > 0 && component.h > 0 && component.dx > 0 &&
         component.dy > 0 && component.prec > 0 && component.prec < 32);
  const int64_t largest = (int64_t{1} << component.prec) - 1;
  const int64_t offset = component.sgnd != 0 ? (largest + 1) / 2 : 0;
  const std::span<uint8_t> samples = image.span<uint8_t>();
  for (int64_t y = 0; y < image.shape()[0]; ++y) {
    const int32_t* row = component.data + std::min<int64_t>(y / component.dy, component.h - 1) * component.w;
    for (int64_t x = 0; x < image.shape()[1]; ++x, channel += colorChannels) {
      const int64_t sample = row[std::min<int64_t>(x / component.dx, component.w - 1)] + offset;
      samples[channel] = toByte(static_cast<uint64_t>(std::clamp<int64_t>(sample, 0, largest)),
                                static_cast<uint64_t>(largest));
    }
  }
}

void syccToRgb(std::span<uint8_t> samples) {
  for (size_t at = 0; at < samples.size(); at += colorChannels) {
    const double luma = samples[at];
    const double blue = samples[at + 1] - 128;
    const double red = samples[at + 2] - 128;
    std::ranges::transform(
        std::array{luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red, luma + 1.772 * blue},
        &samples[at],
        [](double color) { return static_cast<uint8_t>(std::lround(std::clamp(color, 0.0, 255.0))); });
  }
}

} // namespace

Array decodeJpeg2000(Bytes stream) {
  expectModestCodestreams(stream);
  const SharedLibrary& library = libopenjp2();
  MemoryFile file{stream};
  const OpjHandle input = openOpjStream(file);
  const bool isBare = stream[0] == codestreamStart[0];
  const OpjHandle codec(
      GRAPHSPEC_FIND(library, opj_create_decompress)(isBare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
      GRAPHSPEC_FIND(library, opj_destroy_codec));
  opj_dparameters_t parameters;
  GRAPHSPEC_FIND(library, opj_set_default_decoder_parameters)(&parameters);
  std::unique_ptr<opj_image_t, void (*)(opj_image_t*)> decoded(nullptr,
                                                               GRAPHSPEC_FIND(library, opj_image_destroy));
  expect(GRAPHSPEC_FIND(library, opj_setup_decoder)(codec.get(), &parameters) != 0);
  const bool hasHeader =
      GRAPHSPEC_FIND(library, opj_read_header)(input.get(), codec.get(), std::out_ptr(decoded)) != 0;
  expect(hasHeader);
  Array image = allocateImage(int64_t{decoded->y1} - decoded->y0, int64_t{decoded->x1} - decoded->x0);
  expect(GRAPHSPEC_FIND(library, opj_decode)(codec.get(), input.get(), decoded.get()) != 0 &&
         decoded->numcomps > 0 && decoded->color_space != OPJ_CLRSPC_CMYK &&
         decoded->color_space != OPJ_CLRSPC_EYCC);
  const bool hasColor = decoded->numcomps >= colorChannels;
  for (size_t channel = 0; channel < colorChannels; ++channel) {
    copyComponent(decoded->comps[hasColor ? channel : 0], image, channel);
  }
  if (hasColor && decoded->color_space == OPJ_CLRSPC_SYCC) {
    syccToRgb(image.span<uint8_t>());
  }
  return image;
}

} // namespace graphspec::ops::images
