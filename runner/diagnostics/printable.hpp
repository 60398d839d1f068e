#pragma once

#include <string>
#include <string_view>

namespace graphspec::runner {

/// UTF-8 that is safe for a terminal and for XML 1.0. Each byte of anything else, and each control character
/// but a tab or a newline, is spelt as `\x1b` is.
[[nodiscard]] std::string printable(std::string_view text);

} // namespace graphspec::runner
