#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::passes {

/// Gives each later stage or phase its own copy of the views of weights that it reads, so that
/// nothing has to keep or move a whole weight for it.
void localiseWeightViews(Graph& graph);

} // namespace graphspec::passes
