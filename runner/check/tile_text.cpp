#include "runner/check/tile_text.hpp"

#include "engine/analysis/region.hpp"
#include "engine/device/cost.hpp"
#include "engine/device/tile_map.hpp"
#include "engine/device/tile_memory.hpp"
#include "runner/diagnostics/text.hpp"

#include <fmt/ranges.h>

namespace graphspec::runner {
namespace {

constexpr size_t maxTilesShown = 3;
constexpr size_t maxRunsShown = 6;

using RunsByTile = std::map<int64_t, std::vector<Run>>;

RunsByTile groupByTile(const TileIntervals& intervals) {
  RunsByTile tiles;
  for (const auto& [begin, end, tile] : intervals) {
    tiles[tile].push_back({.begin = begin, .end = end});
  }
  return tiles;
}

/// As a spec writes them, from run `first` on.
std::string printSomeRuns(std::span<const Run> runs, size_t first) {
  Strings items(first > 0 ? 1 : 0, "...");
  for (size_t index = first; index < runs.size(); ++index) {
    if (index == first + maxRunsShown) {
      items.emplace_back("...");
      break;
    }
    items.push_back(fmt::format("[{}, {}]", runs[index].begin, runs[index].end));
  }
  return runs.empty() ? "nothing" : fmt::format("[{}]", fmt::join(items, ", "));
}

Run shifted(const Run& run, int64_t distance) {
  return {.begin = run.begin + distance, .end = run.end + distance};
}

/// "[0,4) x3 every 10, [50,52)"
std::string printRuns(std::span<const Run> runs) {
  Strings items;
  while (!runs.empty()) {
    const int64_t period = runs.size() > 1 ? runs[1].begin - runs[0].begin : 0;
    size_t count = 1;
    while (count < runs.size() && runs[count] == shifted(runs[count - 1], period)) {
      ++count;
    }
    items.push_back(fmt::format("[{},{}){}", runs[0].begin, runs[0].end,
                                count > 1 ? fmt::format(" x{} every {}", count, period) : ""));
    runs = runs.subspan(count);
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

/// Consecutive tiles share a line if each has the runs of the one before, shifted by one distance.
std::string printTiles(const TileIntervals& intervals) {
  const RunsByTile tiles = groupByTile(intervals);
  std::string text;
  for (auto first = tiles.begin(); first != tiles.end();) {
    auto last = first;
    auto next = std::next(first);
    const int64_t distance = next == tiles.end() ? 0 : next->second[0].begin - first->second[0].begin;
    while (next != tiles.end() && next->first == last->first + 1 &&
           std::ranges::equal(last->second, next->second, {},
                              [&](const Run& run) { return shifted(run, distance); })) {
      last = next++;
    }
    text += last == first ? fmt::format("  tile {}: {}\n", first->first, printRuns(first->second))
                          : fmt::format("  tiles {}-{}: {}, {:+} a tile\n", first->first, last->first,
                                        printRuns(first->second), distance);
    first = next;
  }
  return text;
}

std::string printTensorMappings(const Graph& graph) {
  const TileMap& map = tileMapOf(graph);
  std::vector<TensorId> tensors = graph.tensors();
  std::erase_if(tensors,
                [&](TensorId id) { return graph[id].producer != OpId::None || graph[id].isUnused(); });
  for (const OpId id : graph.ops()) {
    tensors.append_range(graph[id].outputs);
  }
  MappingReader reader(map.mappings);
  std::map<MappingId, TensorId> firstWith;
  std::string text;
  for (const TensorId id : tensors) {
    const bool showsIpu = graph.device().ipus > 1 && !graph[id].remote;
    text += fmt::format("{} : {}{}\n", onOneLine(graph[id].name), toString(graph[id].type),
                        showsIpu ? fmt::format(" [ipu={}]", graph.ipuOf(id)) : "");
    if (map[id] == MappingId::None || graph[id].type.elements() == 0) {
      text += "  on no tile\n";
    } else if (const auto [first, isNew] = firstWith.try_emplace(map[id], id); !isNew) {
      text += fmt::format("  as {}\n", onOneLine(graph[first->second].name));
    } else if (const TileIntervals* intervals = reader.findIntervals(map[id])) {
      text += printTiles(*intervals);
    } else {
      text += fmt::format("  too many intervals to list, on {}\n",
                          counted(reader.shares(map[id]).size(), "tile"));
    }
  }
  return text;
}

} // namespace

std::vector<Note> notesOnDifferingTiles(std::string_view firstName, const TileIntervals& first,
                                        std::string_view secondName, const TileIntervals& second) {
  RunsByTile mine = groupByTile(first);
  RunsByTile theirs = groupByTile(second);
  for (const auto& [tile, runs] : theirs) {
    mine.try_emplace(tile);
  }
  std::vector<Note> notes;
  size_t differing = 0;
  for (const auto& [tile, runs] : mine) {
    const std::vector<Run>& others = theirs[tile];
    if (runs != others && ++differing <= maxTilesShown) {
      const auto agreed = static_cast<size_t>(std::ranges::mismatch(runs, others).in1 - runs.begin());
      const size_t from = agreed < maxRunsShown ? 0 : agreed;
      notes.push_back({"tile", fmt::format("{}: {} {}; {} {}", tile, firstName, printSomeRuns(runs, from),
                                           secondName, printSomeRuns(others, from))});
    }
  }
  if (differing > maxTilesShown) {
    notes.push_back({"and", counted(differing - maxTilesShown, "more tile")});
  }
  return notes;
}

std::string printMapping(const Graph& graph, const Results&) {
  std::string text = printTensorMappings(graph);
  const CostEstimate costs = estimateCosts(graph);
  for (const OpId id : graph.ops()) {
    if (const int64_t bytes = costs.ops[indexOf(id)].exchangeBytes; bytes > 0) {
      text += fmt::format("exchange {}@{} {}\n", graph[id].typeName(), onOneLine(graph[id].name), bytes);
    }
  }
  for (size_t ipu = 0; const IpuMemory& memory : measureTileMemory(graph, planMemory(graph))) {
    text += fmt::format("ipu {} max_tile_bytes {}\n", ipu++, memory.maxTileBytes);
  }
  return text + fmt::format("cycles {}\n", costs.total.cycles);
}

} // namespace graphspec::runner
