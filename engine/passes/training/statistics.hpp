#pragma once

#include "engine/ir/graph.hpp"

// A running statistic is a weight that an op reads at one of its `OpDef::statistics` inputs, directly or
// through copy ops such as Identity and Cast.
namespace graphspec::passes {

[[nodiscard]] bool isRunningStatistic(const Graph& graph, TensorId weight);

/// Adds one StatisticsUpdate for each running statistic that ops compute a next value of. If several ops
/// share a statistic, each reads the result of the previous one, in the model's order.
void addStatisticsUpdates(Graph& graph);

} // namespace graphspec::passes
