#pragma once

#include "engine/support/error.hpp"

#include <string>
#include <string_view>

namespace graphspec::runner {

/// Text that messages can point into: a spec, a model, or a `--set` flag.
struct SourceFile {
  std::string path;
  std::string text;
};

/// A stretch of one line. Lines and columns count from 1, columns in characters.
struct Span {
  /// Null for a value that no file spells.
  const SourceFile* file = nullptr;
  int line = 1;
  int column = 1;
  /// One past the end; 0 for the rest of the line.
  int endColumn = 0;

  /// From here to the end of `last`, if that is later on the same line.
  [[nodiscard]] Span through(const Span& last) const;
};

/// The word at a byte offset.
[[nodiscard]] Span spanAt(const SourceFile& file, size_t offset);
/// The byte offset at which the span starts.
[[nodiscard]] size_t offsetOf(const Span& span);
[[nodiscard]] size_t offsetOf(std::string_view text, TextPosition position);

/// The offset that lies `count` UTF-8 characters after `offset`, or the end of the text.
[[nodiscard]] size_t skipCharacters(std::string_view text, size_t offset, int count);
[[nodiscard]] int countCharacters(std::string_view text);

} // namespace graphspec::runner
