#include "runner/diagnostics/source.hpp"

#include <algorithm>
#include <cctype>

namespace graphspec::runner {
namespace {

bool startsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

bool isWordLetter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
}

size_t startOfLine(std::string_view text, int line) {
  size_t start = 0;
  for (; line > 1 && start < text.size(); --line) {
    start = std::min(text.find('\n', start), text.size() - 1) + 1;
  }
  return start;
}

} // namespace

Span Span::through(const Span& last) const {
  Span joined = *this;
  if (last.file == file && last.line == line && last.column >= column) {
    joined.endColumn = last.endColumn;
  }
  return joined;
}

Span spanAt(const SourceFile& file, size_t offset) {
  const std::string_view before = std::string_view(file.text).substr(0, offset);
  const std::string_view after = std::string_view(file.text).substr(before.size());
  const int column = 1 + countCharacters(before.substr(before.rfind('\n') + 1));
  const auto word = static_cast<int>(std::ranges::find_if_not(after, isWordLetter) - after.begin());
  return {.file = &file,
          .line = 1 + static_cast<int>(std::ranges::count(before, '\n')),
          .column = column,
          .endColumn = column + std::max(word, 1)};
}

size_t offsetOf(const Span& span) {
  return skipCharacters(span.file->text, startOfLine(span.file->text, span.line), span.column - 1);
}

size_t offsetOf(std::string_view text, TextPosition position) {
  return std::min(text.size(), startOfLine(text, position.line) + std::max(position.column, 1) - 1);
}

size_t skipCharacters(std::string_view text, size_t offset, int count) {
  while (count > 0 && offset < text.size()) {
    ++offset;
    count -= offset == text.size() || startsCharacter(text[offset]) ? 1 : 0;
  }
  return offset;
}

int countCharacters(std::string_view text) {
  return static_cast<int>(std::ranges::count_if(text, startsCharacter));
}

} // namespace graphspec::runner
