#include "runner/diagnostics/printable.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

namespace graphspec::runner {
namespace {

/// The bytes in the text's first character, or 0 if that is malformed or not printable.
size_t printableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) {
    return (lead >= ' ' && lead != 0x7F) || lead == '\t' || lead == '\n' ? 1 : 0;
  }
  if (length == 1 || length > 4 || length > text.size()) {
    return 0;
  }
  char32_t point = lead & (0x7FU >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) {
      return 0;
    }
    point = (point << 6U) | (byte & 0x3FU);
  }
  // By length. Below these lie overlong forms, and the C1 controls.
  constexpr std::array<char32_t, 5> least = {0, 0, 0xA0, 0x800, 0x10000};
  const bool reserved = (0xD800 <= point && point <= 0xDFFF) || point == 0xFFFE || point == 0xFFFF;
  return least[length] <= point && point <= 0x10FFFF && !reserved ? length : 0;
}

} // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (size_t offset = 0; offset < text.size();) {
    if (const size_t length = printableLength(text.substr(offset))) {
      offset += length;
    } else {
      result += fmt::format("{}\\x{:02x}", text.substr(0, offset), static_cast<unsigned char>(text[offset]));
      text.remove_prefix(offset + 1);
      offset = 0;
    }
  }
  return result.append(text);
}

} // namespace graphspec::runner
