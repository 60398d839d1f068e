#include "engine/device/tile_memory.hpp"
#include "runner/report/pictures/subject.hpp"

namespace graphspec::runner {
namespace {

constexpr size_t maxMemoryBars = 400;
/// Over all IPUs.
constexpr size_t maxTileCells = 8192;

size_t groupSize(size_t count, size_t maxGroups) { return (count + maxGroups - 1) / maxGroups; }

} // namespace

OrderedJson memoryPicture(const PictureSubject& subject) {
  const MemoryPlan& plan = subject.plan;
  const size_t steps = plan.schedule.size();
  if (steps == 0) {
    return nullptr;
  }
  const size_t stepsPerBar = groupSize(steps, maxMemoryBars);
  OrderedJson bars;
  for (size_t first = 0; first < steps; first += stepsPerBar) {
    // A bar stands for the fullest of its steps.
    size_t fullest = first;
    bool marked = false;
    for (size_t step = first; step < std::min(first + stepsPerBar, steps); ++step) {
      fullest = plan.liveBytes[step] > plan.liveBytes[fullest] ? step : fullest;
      marked = marked || subject.isMarked(plan.schedule[step]);
    }
    const Op& op = subject.graph[plan.schedule[fullest]];
    bars.push_back({{"step", fullest},
                    {"op", fmt::format("{}@{}", op.typeName(), op.name)},
                    {"bytes", plan.liveBytes[fullest]},
                    {"marked", marked}});
  }
  return {{"steps", steps}, {"peak", plan.peakBytes}, {"bars", std::move(bars)}};
}

OrderedJson tilesPicture(const PictureSubject& subject) {
  const Graph& graph = subject.graph;
  if (graph.tileMap() == nullptr) {
    return nullptr;
  }
  const std::vector<IpuMemory> ipus = measureTileMemory(graph, subject.plan);
  const auto tiles = static_cast<size_t>(graph.device().tilesPerIpu);
  const size_t tilesPerCell = groupSize(tiles, maxTileCells / ipus.size());
  OrderedJson cellsByIpu;
  for (const IpuMemory& ipu : ipus) {
    // A cell stands for the fullest of its tiles. Empty ones at the end are left out.
    Ints cells;
    for (const auto& [tile, bytes] : ipu.tilePeaks) {
      cells.resize(static_cast<size_t>(tile) / tilesPerCell + 1);
      cells.back() = std::max(cells.back(), bytes);
    }
    cellsByIpu.push_back(cells);
  }
  const size_t fullest = fullestIpu(ipus);
  return {{"tiles", tiles},
          {"tilesPerCell", tilesPerCell},
          {"ipus", std::move(cellsByIpu)},
          {"peak", ipus[fullest].maxTileBytes},
          {"fullest", describeFullestTile(graph, fullest, ipus[fullest])}};
}

} // namespace graphspec::runner
