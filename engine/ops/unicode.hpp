#pragma once

#include <string>
#include <string_view>

namespace graphspec::ops {

enum class LetterCase : bool { Lower, Upper };

/// Maps each letter to one other, as Unicode does for no language in particular. Refuses a text that
/// is not UTF-8.
[[nodiscard]] std::string withCase(std::string_view text, LetterCase wanted);

} // namespace graphspec::ops
