#pragma once

#include <string>
#include <string_view>

namespace graphspec {

/// In a glob, `*` is any run of characters and `?` any one. Brackets are ordinary, since case
/// names are full of them. A backslash makes punctuation after it ordinary too.
[[nodiscard]] bool matchesGlob(std::string_view glob, std::string_view text);

/// Whether some text that starts with `prefix` matches.
[[nodiscard]] bool globCanStartWith(std::string_view glob, std::string_view prefix);

/// Whether the glob matches its own text and nothing else.
[[nodiscard]] bool isLiteralGlob(std::string_view glob);

/// The glob that matches only `text`.
[[nodiscard]] std::string escapeGlob(std::string_view text);

} // namespace graphspec
