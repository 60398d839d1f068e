// libpng's simplified interface would apply the file's gamma, which other decoders leave alone.

#include "engine/ops/images/codec.hpp"
#include "engine/support/shared_library.hpp"

#include <png.h>

namespace graphspec::ops::images {
namespace {

const SharedLibrary& libpng() {
  static const SharedLibrary library("libpng16.so.16");
  return library;
}

/// Owns what libpng allocates for one image. Its errors unwind through the library to here.
struct PngReader {
  PngReader() = default;
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { destroy(&png, &info, nullptr); }

  decltype(png_destroy_read_struct)* destroy = GRAPHSPEC_FIND(libpng(), png_destroy_read_struct);
  png_structp png = GRAPHSPEC_FIND(libpng(), png_create_read_struct)(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, png_const_charp) { throw Undecodable(); },
      [](png_structp, png_const_charp) {});
  png_infop info = GRAPHSPEC_FIND(libpng(), png_create_info_struct)(png);
};

void readPngBytes(png_structp png, png_bytep target, size_t count) {
  static auto* const fileOf = GRAPHSPEC_FIND(libpng(), png_get_io_ptr);
  expect(static_cast<MemoryFile*>(fileOf(png))->read(target, count) == count);
}

} // namespace

Array decodePng(Bytes stream) {
  const SharedLibrary& library = libpng();
  const PngReader reader;
  expect(reader.info != nullptr);
  MemoryFile file{stream};
  GRAPHSPEC_FIND(library, png_set_read_fn)(reader.png, &file, readPngBytes);
  // Skips text and colour profiles, which may be compressed.
  GRAPHSPEC_FIND(library, png_set_keep_unknown_chunks)(reader.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  GRAPHSPEC_FIND(library, png_read_info)(reader.png, reader.info);
  Array image = allocateImage(GRAPHSPEC_FIND(library, png_get_image_height)(reader.png, reader.info),
                              GRAPHSPEC_FIND(library, png_get_image_width)(reader.png, reader.info));
  GRAPHSPEC_FIND(library, png_set_expand)(reader.png);
  GRAPHSPEC_FIND(library, png_set_scale_16)(reader.png);
  GRAPHSPEC_FIND(library, png_set_strip_alpha)(reader.png);
  GRAPHSPEC_FIND(library, png_set_gray_to_rgb)(reader.png);
  const int passes = GRAPHSPEC_FIND(library, png_set_interlace_handling)(reader.png);
  GRAPHSPEC_FIND(library, png_read_update_info)(reader.png, reader.info);
  const size_t rowBytes = image.at(0).bytes();
  expect(GRAPHSPEC_FIND(library, png_get_rowbytes)(reader.png, reader.info) == rowBytes);
  auto* const readRow = GRAPHSPEC_FIND(library, png_read_row);
  for (int pass = 0; pass < passes; ++pass) {
    for (size_t start = 0; start < image.bytes(); start += rowBytes) {
      readRow(reader.png, &image.span<uint8_t>()[start], nullptr);
    }
  }
  return image;
}

} // namespace graphspec::ops::images
