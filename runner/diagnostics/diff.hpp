#pragma once

#include "runner/diagnostics/style.hpp"

#include <string>
#include <string_view>

namespace graphspec::runner {

/// The hunks of a unified diff, without the two file names. Empty if the lines are the same.
/// `firstLine` is the number of both texts' first line.
[[nodiscard]] std::string unifiedDiff(std::string_view before, std::string_view after, size_t firstLine = 1);

[[nodiscard]] std::string paintDiff(std::string_view diff, const Style& style, std::string_view indent = "");

} // namespace graphspec::runner
