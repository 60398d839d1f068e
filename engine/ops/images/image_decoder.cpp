#include "engine/ops/element_types.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/images/codec.hpp"
#include "engine/ops/join.hpp"

#include <array>

namespace graphspec::ops {
namespace {

struct ImageFormat {
  std::string_view signature;
  Array (*decode)(images::Bytes);
};

constexpr auto imageFormats = std::to_array<ImageFormat>({
    {"BM", images::decodeBmp},
    {"\xFF\xD8", images::decodeJpeg},
    {"\xFF\x4F", images::decodeJpeg2000},
    {{"\0\0\0\x0CjP", 6}, images::decodeJpeg2000},
    {"\x89PNG", images::decodePng},
    {"P", images::decodePnm},
    {"II", images::decodeTiff},
    {"MM", images::decodeTiff},
    {"RIFF", images::decodeWebp},
});

/// ONNX asks for an empty image if the stream cannot be decoded, whatever the reason.
Array decodeOrEmpty(const Array& stream) {
  const std::string_view text(reinterpret_cast<const char*>(stream.data()), stream.bytes());
  const auto* format = std::ranges::find_if(
      imageFormats, [&](const ImageFormat& candidate) { return text.starts_with(candidate.signature); });
  try {
    images::expect(format != imageFormats.end());
    return format->decode(stream.span<const uint8_t>());
  } catch (const images::Undecodable&) {
    return Array::allocate({.dtype = DType::UInt8, .shape = {0, 0, images::colorChannels}});
  }
}

/// The luma of ITU-R BT.601, with weights in 16 fractional bits.
Array lumaOf(const Array& image) {
  Array gray = Array::allocate({.dtype = DType::UInt8, .shape = {image.shape()[0], image.shape()[1], 1}});
  const uint8_t* pixel = image.span<const uint8_t>().data();
  for (uint8_t& luma : gray.span<uint8_t>()) {
    luma = static_cast<uint8_t>((19595U * pixel[0] + 38470U * pixel[1] + 7471U * pixel[2] + 0x8000U) >> 16U);
    pixel += images::colorChannels;
  }
  return gray;
}

enum class PixelFormat : uint8_t { Rgb, Bgr, Grayscale };

PixelFormat pixelFormatOf(const OpContext& op) {
  return static_cast<PixelFormat>(choice(op, "pixel_format", {"RGB", "BGR", "Grayscale"}));
}

std::vector<TensorType> inferImageDecoder(const OpContext& op) {
  requireOneOf(op, 0, {DType::UInt8});
  requireRank(op, 0, 1, 1);
  pixelFormatOf(op);
  return {TensorType::dynamic()};
}

void imageDecoderKernel(const KernelContext& call) {
  const Array image = decodeOrEmpty(call.input(0));
  switch (pixelFormatOf(call)) {
  case PixelFormat::Rgb: call.output().assign(image); break;
  case PixelFormat::Bgr: call.output().assign(takeAlong(image, 2, Ints{2, 1, 0})); break;
  case PixelFormat::Grayscale: call.output().assign(lumaOf(image)); break;
  }
}

} // namespace

void addImageDecoderOp(OpRegistry& registry) {
  registry.add({.name = "ImageDecoder",
                .since = 20,
                .attributes = {attribute("pixel_format", std::string("RGB"))},
                .infer = inferImageDecoder,
                .kernel = imageDecoderKernel});
}

} // namespace graphspec::ops
