#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace graphspec::runner {

/// The values are ANSI's codes.
enum class Colour : uint8_t { Bold = 1, Red = 31, Green = 32, Yellow = 33, Cyan = 36 };

/// Empty if it is not set.
[[nodiscard]] std::string_view environmentVariable(const char* name);

[[nodiscard]] bool isTerminal(std::FILE* stream);
/// Whether it is a terminal that can colour text and redraw a line.
[[nodiscard]] bool obeysEscapes(std::FILE* stream);

/// Colours text for a terminal, unless NO_COLOR is set. The default style is plain.
class Style {
public:
  Style() = default;
  explicit Style(std::FILE* stream);

  [[nodiscard]] std::string paint(Colour colour, std::string_view text) const;

private:
  bool coloured_ = false;
};

} // namespace graphspec::runner
