#pragma once

#include <string>

namespace graphspec::runner {

/// Lays out a graph in DOT, and gives SVG. The first call loads Graphviz. One thread may use it at a time.
[[nodiscard]] std::string layOutAsSvg(const std::string& dot);

} // namespace graphspec::runner
