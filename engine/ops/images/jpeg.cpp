#include "engine/ops/images/codec.hpp"
#include "engine/support/shared_library.hpp"

#include <turbojpeg.h>

namespace graphspec::ops::images {
namespace {

/// Each scan of a progressive image costs a pass over all of it. Encoders write about ten.
constexpr int maxJpegScans = 500;

/// JPEG stores inks inverted, so that each is already the light that it lets through.
void inksToColors(Bytes inks, std::span<uint8_t> colors) {
  for (size_t index = 0; index < colors.size(); ++index) {
    const Bytes pixel = inks.subspan(index / colorChannels * 4, 4);
    colors[index] = toByte(uint64_t{pixel[index % colorChannels]} * pixel[3], uint64_t{255} * 255);
  }
}

} // namespace

Array decodeJpeg(Bytes stream) {
  static const SharedLibrary library("libturbojpeg.so.0");
  const std::unique_ptr<void, void (*)(void*)> decoder(
      GRAPHSPEC_FIND(library, tj3InitVersion)(TJINIT_DECOMPRESS, TURBOJPEG_VERSION_NUMBER),
      GRAPHSPEC_FIND(library, tj3Destroy));
  expect(decoder != nullptr);
  const auto get = std::bind_front(GRAPHSPEC_FIND(library, tj3Get), decoder.get());
  const auto set = std::bind_front(GRAPHSPEC_FIND(library, tj3Set), decoder.get());
  set(TJPARAM_STOPONWARNING, 1);
  set(TJPARAM_SCANLIMIT, maxJpegScans);
  expect(GRAPHSPEC_FIND(library, tj3DecompressHeader)(decoder.get(), stream.data(), stream.size()) == 0 &&
         get(TJPARAM_PRECISION) == 8);

  Array image = allocateImage(get(TJPARAM_JPEGHEIGHT), get(TJPARAM_JPEGWIDTH));
  const bool hasInks = get(TJPARAM_COLORSPACE) == TJCS_CMYK || get(TJPARAM_COLORSPACE) == TJCS_YCCK;
  const Array decoded =
      hasInks ? Array::allocate({.dtype = DType::UInt8, .shape = {image.shape()[0], image.shape()[1], 4}})
              : image;
  expect(GRAPHSPEC_FIND(library, tj3Decompress8)(decoder.get(), stream.data(), stream.size(),
                                                 decoded.span<uint8_t>().data(), 0,
                                                 hasInks ? TJPF_CMYK : TJPF_RGB) == 0);
  if (hasInks) {
    inksToColors(decoded.span<const uint8_t>(), image.span<uint8_t>());
  }
  return image;
}

} // namespace graphspec::ops::images
