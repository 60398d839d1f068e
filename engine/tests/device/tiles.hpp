#pragma once

#include "engine/device/mapping_reader.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec::test {

/// The tile of each element.
inline Ints tilesOf(const TileIntervals& intervals) {
  Ints tiles;
  for (const auto& [begin, end, tile] : intervals) {
    REQUIRE((begin == std::ssize(tiles) && end > begin && (tiles.empty() || tiles.back() != tile)));
    tiles.resize(end, tile);
  }
  return tiles;
}

} // namespace graphspec::test
