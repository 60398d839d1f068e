#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec {

/// The verifier's check of overwrites. It shares no reasoning with in-placing: it numbers the
/// elements, runs the views on those numbers, and looks at who touches each.
void verifyOverwrites(const Graph& graph);

} // namespace graphspec
