#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::runner {

/// docs/commands.md describes the fields.
[[nodiscard]] std::string printJson(const Graph& graph);

} // namespace graphspec::runner
