#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::passes {

/// Replaces each of ONNX's Gradient ops by the ops that compute it. It finishes import, since the
/// op has no kernel, and so is no pass.
void expandGradientOps(Graph& graph);

} // namespace graphspec::passes
