#include "engine/passes/tiles/spreader.hpp"

#include <numeric>

namespace graphspec::passes {
namespace {

constexpr int64_t leastBytesPerTile = 128;

/// The first run of `count` tiles with the least load, from `start` on. None is lighter than `floor`.
TileRun lightestRun(const Ints& loads, int64_t count, int64_t start, int64_t floor) {
  int64_t load = std::reduce(loads.begin() + start, loads.begin() + start + count);
  TileRun best{.first = start, .load = load};
  for (int64_t first = start + 1; best.load > floor && first + count <= std::ssize(loads); ++first) {
    load += loads[first + count - 1] - loads[first - 1];
    if (load < best.load) {
      best = {.first = first, .load = load};
    }
  }
  return best;
}

} // namespace

int64_t Spreader::tilesFor(const TensorType& type) const {
  return std::clamp<int64_t>(type.bytes() / leastBytesPerTile, 1, tiles_);
}

Grid Spreader::linear(const TensorType& type, int64_t ipu) {
  return settle({.rows = {.length = type.elements(), .parts = tilesFor(type)}}, type.bytes(), ipu);
}

Grid Spreader::blocks(const TensorType& type, size_t firstColumnAxis, int64_t ipu) {
  const int64_t columns = elementCount(std::span(type.shape).subspan(firstColumnAxis));
  const int64_t rows = type.elements() / columns;
  const int64_t tiles = tilesFor(type);
  // A tile holds its block, and exchanges as much as the block's sides are long.
  const auto burden = [](const Grid& grid) { return (grid.rows.size(0) + 1) * (grid.columns.size(0) + 1); };
  Grid best{.rows = {.length = rows}, .columns = {.length = columns}};
  const auto consider = [&](int64_t down, int64_t across) {
    const Grid grid{.rows = {rows, std::min(down, rows)}, .columns = {columns, std::min(across, columns)}};
    if (std::pair(burden(grid), grid.columns.parts) < std::pair(burden(best), best.columns.parts)) {
      best = grid;
    }
  };
  for (int64_t fewer = 1; fewer * fewer <= tiles; ++fewer) {
    consider(tiles / fewer, fewer);
    consider(fewer, tiles / fewer);
  }
  return settle(best, type.bytes(), ipu);
}

Grid Spreader::settle(Grid grid, int64_t bytes, int64_t ipu) {
  const int64_t count = grid.tiles();
  if (count == tiles_) {
    return grid;
  }
  Ints& loads = loads_[ipu];
  const int64_t untouched = std::ssize(loads);
  loads.resize(std::min(untouched + count, tiles_));
  grid.firstTile = untouched;
  if (untouched + count > tiles_) {
    // Loads only grow, so a run as light as the last one chosen can lie only from there on.
    TileRun& last = lastRuns_[{ipu, count}];
    const TileRun next = lightestRun(loads, count, last.first, last.load);
    last = next.load == last.load ? next : lightestRun(loads, count, 0, last.load);
    grid.firstTile = last.first;
  }
  for (int64_t& load : std::span(loads).subspan(grid.firstTile, count)) {
    load += bytes / count;
  }
  return grid;
}

} // namespace graphspec::passes
