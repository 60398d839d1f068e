#include "engine/ops/images/codec.hpp"
#include "engine/support/shared_library.hpp"

#include <webp/decode.h>

namespace graphspec::ops::images {

Array decodeWebp(Bytes stream) {
  static const SharedLibrary library("libwebpdecoder.so.3");
  int width = 0;
  int height = 0;
  expect(GRAPHSPEC_FIND(library, WebPGetInfo)(stream.data(), stream.size(), &width, &height) != 0);
  Array image = allocateImage(height, width);
  expect(GRAPHSPEC_FIND(library, WebPDecodeRGBInto)(stream.data(), stream.size(),
                                                    image.span<uint8_t>().data(), image.bytes(),
                                                    width * int{colorChannels}) != nullptr);
  return image;
}

} // namespace graphspec::ops::images
