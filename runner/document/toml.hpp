#pragma once

#include "runner/document/value.hpp"

namespace graphspec::runner {

/// The file's top-level table. Its spans point into `file`.
[[nodiscard]] Value parseToml(const SourceFile& file);

/// Where the file spells the byte at `offset` of a string value, whatever its quotes and escapes.
[[nodiscard]] Span spanInString(const Span& string, size_t offset);

} // namespace graphspec::runner
