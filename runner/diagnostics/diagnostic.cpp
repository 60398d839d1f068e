#include "runner/diagnostics/diagnostic.hpp"

#include "runner/diagnostics/diff.hpp"
#include "runner/diagnostics/printable.hpp"
#include "runner/diagnostics/text.hpp"

#include <algorithm>

namespace graphspec::runner {
namespace {

/// A longer line is cut down to the part around the carets.
constexpr int maxExcerptWidth = 160;
constexpr std::string_view ellipsis = "...";

} // namespace

Diagnostic::Diagnostic(const Span& span, std::string text, std::vector<Note> details)
    : message(std::move(text)), notes(std::move(details)) {
  if (span.file == nullptr) {
    return;
  }
  path = span.file->path;
  line = span.line;
  column = span.column;

  const int hidden = span.column > maxExcerptWidth * 3 / 4 ? span.column - maxExcerptWidth / 2 : 0;
  std::string_view rest = span.file->text;
  rest.remove_prefix(offsetOf({.file = span.file, .line = span.line, .column = hidden + 1}));
  rest = rest.substr(0, rest.find_first_of("\r\n"));
  const std::string_view shown = rest.substr(0, skipCharacters(rest, 0, maxExcerptWidth));
  const std::string_view lead = hidden > 0 ? ellipsis : "";
  excerpt = fmt::format("{}{}{}", lead, onOneLine(shown), shown.size() < rest.size() ? ellipsis : "");

  const int start = std::max(span.column - 1 - hidden, 0);
  const int room = countCharacters(shown) - start;
  const int width = span.endColumn == 0 ? room : std::min(room, span.endColumn - span.column);
  carets = std::string(lead.size() + start, ' ') + std::string(std::max(width, 1), '^');
}

std::string render(const Note& note, const Style& style) {
  return fmt::format("  {}  {}\n", style.paint(Colour::Cyan, fmt::format("{:5}", note.label)),
                     printable(note.text));
}

std::string render(const Diagnostic& diagnostic, const Style& style) {
  std::string text;
  if (diagnostic.path.empty()) {
    text = fmt::format("  {}\n", printable(diagnostic.message));
  } else {
    const std::string gutter = fmt::format("{:5}", diagnostic.line);
    const std::string place =
        fmt::format("{}:{}:{}:", printable(diagnostic.path), diagnostic.line, diagnostic.column);
    text = fmt::format("  {} {}\n{} | {}\n{:{}} | {}\n", style.paint(Colour::Bold, place),
                       printable(diagnostic.message), gutter, printable(diagnostic.excerpt), "",
                       gutter.size(), style.paint(Colour::Red, diagnostic.carets));
  }
  for (const Note& note : diagnostic.notes) {
    text += render(note, style);
  }
  return text + paintDiff(diagnostic.diff, style, "  ");
}

void throwSpecError(const Span& span, std::string message) { throw SpecError({span, std::move(message)}); }

} // namespace graphspec::runner
