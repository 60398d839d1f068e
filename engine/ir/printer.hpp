#pragma once

#include "engine/ir/graph.hpp"

#include <string>

namespace graphspec {

/// "[ipu=1,stage=2]", as in a selector. The IPU is left out if the device has only one.
[[nodiscard]] std::string printPlacement(const Graph& graph, const Op& op);

/// "relu = ReluInplace(alice) : float[4,4]"
[[nodiscard]] std::string printOp(const Graph& graph, const Op& op);

/// The whole graph, a line for each source tensor, op and anchor. Lines hold names and never
/// numbers, so adding an op changes no other line. Floating-point values are left out.
[[nodiscard]] std::string printGraph(const Graph& graph);

} // namespace graphspec
