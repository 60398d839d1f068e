#include "engine/device/memory_plan.hpp"

#include "engine/device/tile_memory.hpp"
#include "engine/ir/op_context.hpp"
#include "engine/passes/passes.hpp"

namespace graphspec::passes {
namespace {

void checkTileBytes(const Graph& graph, const MemoryPlan& plan, int64_t limit) {
  const std::vector<IpuMemory> ipus = measureTileMemory(graph, plan);
  if (const size_t ipu = fullestIpu(ipus); ipus[ipu].maxTileBytes > limit) {
    fail("the program does not fit: tile_bytes is {}, but {}. It would fit in a tile_bytes of {}; to need "
         "less, shard it over more IPUs, recompute, or offload between execution phases",
         limit, describeFullestTile(graph, ipu, ipus[ipu]), ipus[ipu].maxTileBytes);
  }
}

} // namespace

void checkMemoryPlan(PassContext& context) {
  const MemoryPlan plan = planMemory(context.graph);
  if (plan.peakBytes > maxTensorBytes) {
    const auto step = static_cast<size_t>(std::ranges::max_element(plan.liveBytes) - plan.liveBytes.begin());
    fail("{} bytes are live at {}, which is past the limit of 1 TiB", plan.peakBytes,
         describe(context.graph[plan.schedule[step]]));
  }
  if (const std::optional<int64_t> limit = context.graph.device().tileBytes) {
    checkTileBytes(context.graph, plan, *limit);
  }
}

} // namespace graphspec::passes
