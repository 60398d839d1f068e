#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graphspec::runner {

[[nodiscard]] std::string_view trim(std::string_view text);
/// Keeps empty parts, so there is always at least one.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
/// Without their LF or CRLF endings.
[[nodiscard]] std::vector<std::string_view> splitLines(std::string_view text);
[[nodiscard]] std::string_view withoutByteOrderMark(std::string_view text);

/// `from` must not be empty.
[[nodiscard]] std::string replaceAll(std::string_view text, std::string_view from, std::string_view to);
/// Control characters become spaces, so that the text stays on its line.
[[nodiscard]] std::string onOneLine(std::string_view text);
/// "1 op", "2 ops"
[[nodiscard]] std::string counted(size_t count, std::string_view noun);
/// As one word of a shell's command line.
[[nodiscard]] std::string shellQuoted(std::string_view word);

/// The number that the whole text spells.
template <typename Number> [[nodiscard]] std::optional<Number> parseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

} // namespace graphspec::runner
