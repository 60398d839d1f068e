#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace graphspec::ops {

/// A block quantisation format of GGUF, as ONNX's docs/DequantizePacked.md specifies it.
struct GgufFormat {
  /// The value of DequantizePacked's attribute `format`.
  std::string_view name;
  int64_t blockElementCount;
  int64_t blockByteCount;
  /// Decodes the block that starts at `block` into `output`, which has `blockElementCount` elements.
  void (*decodeBlock)(const uint8_t* block, std::span<float> output);
};

[[nodiscard]] std::span<const GgufFormat> getGgufFormats();

} // namespace graphspec::ops
