#include "engine/device/memory_plan.hpp"

#include "engine/analysis/liveness.hpp"
#include "engine/analysis/order.hpp"

#include <numeric>

namespace graphspec {

MemoryPlan planMemory(const Graph& graph, std::optional<int64_t> ipu) {
  MemoryPlan plan{.schedule = executionOrder(graph)};
  const std::vector<size_t> steps = positionsIn(graph, plan.schedule);
  std::vector<int64_t> change(plan.schedule.size() + 1);
  for (const Storage& storage : findStorage(graph)) {
    if (ipu && graph.ipuOf(storage.tensor) != ipu) {
      continue;
    }
    const size_t first = steps[indexOf(graph[storage.tensor].producer)];
    size_t last = first;
    for (const OpId user : storage.users) {
      last = std::max(last, steps[indexOf(user)]);
    }
    plan.allocations.push_back(
        {.tensor = storage.tensor, .lifetime = {.bytes = storage.bytes, .first = first, .last = last}});
    change[first] += storage.bytes;
    change[last + 1] -= storage.bytes;
  }
  std::ranges::stable_sort(plan.allocations, {},
                           [](const auto& allocation) { return allocation.lifetime.first; });
  std::partial_sum(change.begin(), change.end() - 1, std::back_inserter(plan.liveBytes));
  plan.peakBytes = plan.liveBytes.empty() ? 0 : std::ranges::max(plan.liveBytes);
  return plan;
}

} // namespace graphspec
