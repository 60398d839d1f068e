#include "runner/document/toml.hpp"

#include "runner/diagnostics/text.hpp"
#include "runner/document/limits.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

namespace graphspec::runner {
namespace {

/// The quotes that open the string at the front of `text`.
std::string_view openingQuotes(std::string_view text) {
  return text.substr(0, text.starts_with("'''") || text.starts_with(R"(""")") ? 3 : 1);
}

/// The offset just after the string that opens at `at`.
size_t skipString(std::string_view text, size_t at) {
  const std::string_view quotes = openingQuotes(text.substr(at));
  for (at += quotes.size(); at < text.size() && !text.substr(at).starts_with(quotes); ++at) {
    at += text[at] == '\\' && quotes[0] == '"' ? 1 : 0;
  }
  // The text of a multi-line string may itself end in quotes.
  return quotes.size() == 1 ? at + 1 : std::min(text.find_first_not_of(quotes[0], at), text.size());
}

/// toml++ recurses once for each part of a dotted key, without limit.
void refuseDeepNesting(const SourceFile& file) {
  const std::string_view text = file.text;
  size_t dots = 0;
  size_t brackets = 0;
  for (size_t at = 0; (at = text.find_first_of("'\"#.=,\n[]{}", at)) != std::string_view::npos;) {
    const char letter = text[at];
    if (letter == '\'' || letter == '"') {
      at = skipString(text, at);
    } else if (letter == '#') {
      at = text.find('\n', at);
    } else {
      dots = letter == '.' ? dots + 1 : 0;
      brackets += letter == '[' || letter == '{' ? 1 : 0;
      brackets -= (letter == ']' || letter == '}') && brackets > 0 ? 1 : 0;
      if (std::max(dots, brackets) > limits::nesting) {
        invalid(spanAt(file, at), "this is nested more than {} deep", limits::nesting);
      }
      ++at;
    }
  }
}

Span toSpan(const SourceFile& file, const toml::source_region& region) {
  return {.file = &file,
          .line = static_cast<int>(region.begin.line),
          .column = static_cast<int>(region.begin.column),
          .endColumn = region.end.line == region.begin.line ? static_cast<int>(region.end.column) : 0};
}

Value convert(const SourceFile& file, const toml::node& node, size_t depth) {
  const Span span = toSpan(file, node.source());
  if (depth > limits::nesting) {
    invalid(span, "this is nested more than {} deep", limits::nesting);
  }
  switch (node.type()) {
  case toml::node_type::boolean: return Value(node.as_boolean()->get(), span);
  case toml::node_type::integer: return Value(node.as_integer()->get(), span);
  case toml::node_type::floating_point: return Value(node.as_floating_point()->get(), span);
  case toml::node_type::string: return Value(node.as_string()->get(), span);
  case toml::node_type::array: {
    List items;
    for (const toml::node& item : *node.as_array()) {
      items.push_back(convert(file, item, depth + 1));
    }
    return Value(std::move(items), span);
  }
  case toml::node_type::table: {
    Table entries;
    for (const auto& [key, item] : *node.as_table()) {
      entries.push_back({.key = std::string(key.str()),
                         .keySpan = toSpan(file, key.source()),
                         .value = convert(file, item, depth + 1)});
    }
    std::ranges::sort(entries, {},
                      [](const Entry& entry) { return std::pair(entry.keySpan.line, entry.keySpan.column); });
    return Value(std::move(entries), span);
  }
  default: invalid(span, "a spec has no use for a date or time; put it in quotes");
  }
}

/// How an escape or a plain byte is spelt in a string, and how many bytes of the value it gives.
struct Spelling {
  size_t written = 1;
  size_t meant = 1;
};

Spelling spellingAt(std::string_view text, bool escapes) {
  if (text.starts_with("\r\n")) {
    return {.written = 2};
  }
  if (!escapes || text.size() < 2 || text[0] != '\\') {
    return {};
  }
  if (text[1] == 'u' || text[1] == 'U') {
    const std::string_view digits = text.substr(2, text[1] == 'u' ? 4 : 8);
    uint32_t code = 0;
    std::from_chars(digits.begin(), digits.end(), code, 16);
    return {.written = 2 + digits.size(),
            .meant = code < 0x80      ? 1U
                     : code < 0x800   ? 2U
                     : code < 0x10000 ? 3U
                                      : 4U};
  }
  const size_t afterBlanks = std::min(text.find_first_not_of(" \t\r\n", 1), text.size());
  return afterBlanks > 1 ? Spelling{.written = afterBlanks, .meant = 0} : Spelling{.written = 2};
}

} // namespace

Value parseToml(const SourceFile& file) {
  if (file.text.substr(0, 4).contains('\0')) {
    const SourceFile unreadable{.path = file.path};
    invalid({.file = &unreadable}, "the file is in UTF-16 or UTF-32, but TOML must be saved as UTF-8");
  }
  refuseDeepNesting(file);
  try {
    return convert(file, toml::parse(file.text), 0);
  } catch (const toml::parse_error& error) {
    invalid(toSpan(file, error.source()), "invalid TOML: {}", error.description());
  }
}

Span spanInString(const Span& string, size_t offset) {
  if (string.file == nullptr) {
    return string;
  }
  const std::string_view text = string.file->text;
  size_t at = offsetOf(string);
  const std::string_view quotes = openingQuotes(text.substr(at));
  if (quotes.starts_with('"') || quotes.starts_with('\'')) {
    at += quotes.size();
  }
  if (quotes.size() == 3) {
    at += text.substr(at).starts_with("\r\n") ? 2 : text.substr(at).starts_with('\n') ? 1 : 0;
  }
  while (at < text.size()) {
    const Spelling spelling = spellingAt(text.substr(at), quotes.starts_with('"'));
    if (spelling.meant > offset) {
      break;
    }
    offset -= spelling.meant;
    at += spelling.written;
  }
  return spanAt(*string.file, at);
}

} // namespace graphspec::runner
