#include "engine/ops/images/codec.hpp"
#include "engine/support/shared_library.hpp"

#include <tiffio.h>

namespace graphspec::ops::images {
namespace {

/// One strip may hold the whole of the largest image, at four samples of 16 bits.
constexpr tmsize_t maxTiffMemory = 8 * maxPixels;

const SharedLibrary& libtiff() {
  static const SharedLibrary library("libtiff.so.6");
  return library;
}

MemoryFile& tiffFile(thandle_t handle) { return *static_cast<MemoryFile*>(handle); }

toff_t seekTiff(thandle_t handle, toff_t offset, int whence) {
  MemoryFile& file = tiffFile(handle);
  return file.position = offset + (whence == SEEK_SET   ? 0
                                   : whence == SEEK_CUR ? file.position
                                                        : file.bytes.size());
}

std::unique_ptr<TIFF, void (*)(TIFF*)> openTiff(MemoryFile& file) {
  const SharedLibrary& library = libtiff();
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
      GRAPHSPEC_FIND(library, TIFFOpenOptionsAlloc)(), GRAPHSPEC_FIND(library, TIFFOpenOptionsFree));
  expect(options != nullptr);
  const TIFFErrorHandlerExtR silence = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  GRAPHSPEC_FIND(library, TIFFOpenOptionsSetErrorHandlerExtR)(options.get(), silence, nullptr);
  GRAPHSPEC_FIND(library, TIFFOpenOptionsSetWarningHandlerExtR)(options.get(), silence, nullptr);
  GRAPHSPEC_FIND(library, TIFFOpenOptionsSetMaxCumulatedMemAlloc)(options.get(), maxTiffMemory);
  return {GRAPHSPEC_FIND(library, TIFFClientOpenExt)(
              "image", "rm", &file,
              [](thandle_t handle, void* target, tmsize_t count) {
                return static_cast<tmsize_t>(tiffFile(handle).read(target, static_cast<size_t>(count)));
              },
              [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seekTiff, [](thandle_t) { return 0; },
              [](thandle_t handle) -> toff_t { return tiffFile(handle).bytes.size(); }, nullptr, nullptr,
              options.get()),
          GRAPHSPEC_FIND(library, TIFFClose)};
}

/// libtiff multiplies colours by an alpha unless it believes that they already are.
void leaveAlphaAlone(TIFF* tiff) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  if (GRAPHSPEC_FIND(libtiff(), TIFFGetField)(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 &&
      count == 1) {
    const uint16_t associated = EXTRASAMPLE_ASSOCALPHA;
    GRAPHSPEC_FIND(libtiff(), TIFFSetField)(tiff, TIFFTAG_EXTRASAMPLES, 1, &associated);
  }
}

} // namespace

Array decodeTiff(Bytes stream) {
  MemoryFile file{stream};
  const auto tiff = openTiff(file);
  expect(tiff != nullptr);
  uint32_t height = 0;
  uint32_t width = 0;
  GRAPHSPEC_FIND(libtiff(), TIFFGetField)(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  GRAPHSPEC_FIND(libtiff(), TIFFGetField)(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  Array image = allocateImage(height, width);
  const Array raster = Array::allocate({.dtype = DType::UInt32, .shape = {height, width}});
  leaveAlphaAlone(tiff.get());
  expect(GRAPHSPEC_FIND(libtiff(), TIFFReadRGBAImageOriented)(tiff.get(), width, height,
                                                              raster.span<uint32_t>().data(),
                                                              ORIENTATION_TOPLEFT, /*stopOnError=*/1) != 0);
  uint8_t* sample = image.span<uint8_t>().data();
  for (const uint32_t pixel : raster.span<const uint32_t>()) {
    for (const uint32_t color : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
      *sample++ = static_cast<uint8_t>(color);
    }
  }
  return image;
}

} // namespace graphspec::ops::images
