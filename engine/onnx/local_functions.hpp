#pragma once

#include "engine/support/error.hpp"

#include <vector>

namespace onnx {
class ModelProto;
} // namespace onnx

namespace graphspec {

/// How deep calls and the subgraphs within them may nest.
inline constexpr size_t maxCallDepth = 64;
/// How much all calls together may add to a model.
inline constexpr size_t maxInlinedNodes = 250'000;
inline constexpr size_t maxInlinedBytes = size_t{1} << 30;

/// Replaces each call of one of the model's own functions by its body. `positions` has an entry
/// for each node of the main graph, or none, and is kept in step.
void inlineLocalFunctions(onnx::ModelProto& model, std::vector<TextPosition>& positions);

} // namespace graphspec
