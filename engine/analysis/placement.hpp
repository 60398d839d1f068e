#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec {

/// All ops of a lower rank run before any of a higher one. The ranks are the phases; or in a
/// pipeline each stage and then its copies, and the updates last.
[[nodiscard]] int64_t rankOf(const Graph& graph, const Op& op);

/// The stage in which a pipeline has the current batch's value of a tensor. Unset for weights,
/// constants and state, which are the same in every stage.
[[nodiscard]] std::optional<int64_t> stageOf(const Graph& graph, TensorId id);

/// The verifier's checks of where ops run, and of what they can reach from there.
void verifyLocality(const Graph& graph);
void verifyPipeline(const Graph& graph);

} // namespace graphspec
