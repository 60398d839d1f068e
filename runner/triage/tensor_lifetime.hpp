#pragma once

#include "engine/device/memory_plan.hpp"

namespace graphspec::runner {

/// Why the tensor is live at the peak of the graph's plan, or is not: a sentence for each piece of
/// storage that it lives in. Steps count from 1, as the lines of the schedule do.
[[nodiscard]] Strings explainLifetime(const Graph& graph, const MemoryPlan& plan, TensorId id);

} // namespace graphspec::runner
