#pragma once

#include "runner/diagnostics/diagnostic.hpp"

namespace graphspec::runner {

/// To standard output, at once. Raises `Error` if it cannot be written.
void printOut(std::string_view text);

/// On one line, with control characters spelt out.
[[nodiscard]] std::string printableName(std::string_view name);

/// To standard error.
void printError(const Diagnostic& diagnostic);

} // namespace graphspec::runner
