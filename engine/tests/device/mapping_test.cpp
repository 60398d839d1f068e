#include "engine/device/mapping_reader.hpp"
#include "engine/device/tile_map.hpp"
#include "engine/session/session.hpp"
#include "engine/tests/device/tiles.hpp"
#include "engine/tests/dice.hpp"
#include "engine/tests/layouts.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace graphspec::test {
namespace {

/// For each position, the part that it is in, by dealing the positions out.
Ints partsOf(const Cut& cut) {
  Ints parts;
  for (int64_t position = 0; position < cut.length; ++position) {
    parts.push_back(position % cut.parts);
  }
  std::ranges::sort(parts);
  return parts;
}

TileShares sharesByCounting(const Ints& tiles) {
  Ints counts(std::ranges::max(tiles) + 1);
  for (const int64_t tile : tiles) {
    ++counts[tile];
  }
  return sharesOf(counts);
}

/// A mapping, and the tile of each of its elements.
struct Known {
  MappingId id;
  Ints tiles;
};

Known randomGrid(Dice& dice, Mappings& mappings, int64_t elements) {
  const int64_t columns = std::gcd(elements, dice.between(1, 12));
  const int64_t rows = elements / columns;
  const Grid grid{{rows, dice.between(1, std::min<int64_t>(rows, 5))},
                  {columns, dice.between(1, columns)},
                  dice.between(0, 3)};
  Known known{.id = mappings.add(grid)};
  for (const int64_t down : partsOf(grid.rows)) {
    for (const int64_t across : partsOf(grid.columns)) {
      known.tiles.push_back(grid.firstTile + down * grid.columns.parts + across);
    }
  }
  return known;
}

/// A permuted, and perhaps sliced or reversed, view of that many elements.
Layout randomViewForMapping(Dice& dice, int64_t elements) {
  Layout layout = Layout::dense(dice.shapeOf(elements));
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (dice.chance(0.3)) {
      const int64_t start = dice.between(0, layout.shape[axis] - 1);
      const auto step = dice.pick<int64_t>({1, 1, 2, -1, -3});
      layout = layout.sliced(axis, start,
                             1 + (step > 0 ? (layout.shape[axis] - 1 - start) / step : start / -step), step);
    }
  }
  return layout.permuted(dice.permutation(layout.shape.size()));
}

Known randomPatchwork(Dice& dice, Mappings& mappings, const Known& source) {
  const Layout view = randomViewForMapping(dice, std::ssize(source.tiles));
  Patchwork patchwork;
  Ints tiles;
  if (dice.chance(0.2)) {
    const Known background = randomGrid(dice, mappings, std::ssize(source.tiles));
    tiles = background.tiles;
    patchwork = {std::ssize(tiles), {{source.id, Layout::dense(view.shape), view}}, background.id};
  } else {
    // Each element comes once, or twice side by side, by a broadcast or as two pieces.
    const int64_t copies = view.elements() < 200 ? dice.between(1, 2) : 1;
    Layout from = view;
    from.shape.push_back(copies);
    from.strides.push_back(0);
    const Layout to = Layout::dense(from.shape);
    tiles.resize(to.elements());
    patchwork = {to.elements(), {{source.id, from, to}}};
    if (const size_t last = view.shape.size(); copies == 2 && dice.chance(0.5)) {
      patchwork.pieces = {{source.id, from.sliced(last, 0, 1), to.sliced(last, 1, 1)},
                          {source.id, Layout::dense(to.sliced(last, 0, 1).shape), to.sliced(last, 0, 1)}};
    }
  }
  for (const Piece& piece : patchwork.pieces) {
    const Ints from = positionsOf(piece.from);
    for (size_t index = 0; const int64_t to : positionsOf(piece.to)) {
      tiles[to] = source.tiles[from[index++]];
    }
  }
  return {mappings.add(patchwork), tiles};
}

TEST_CASE("Mappings agree with following each element") {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    Mappings mappings;
    std::vector<Known> chain{randomGrid(dice, mappings, dice.pick<int64_t>({1, 7, 60, 144, 360}))};
    for (int64_t more = dice.between(1, 5); more > 0; --more) {
      chain.push_back(randomPatchwork(dice, mappings, chain.back()));
    }
    MappingReader reader(mappings);
    for (const int64_t index : dice.permutation(chain.size())) {
      const auto& [id, tiles] = chain[index];
      REQUIRE(reader.shares(id) == sharesByCounting(tiles));
      REQUIRE(tilesOf(reader.intervals(id)) == tiles);
      const Known other = randomGrid(dice, mappings, std::ssize(tiles));
      REQUIRE(reader.countMoved(id, other.id) == std::transform_reduce(tiles.begin(), tiles.end(),
                                                                       other.tiles.begin(), int64_t{0},
                                                                       std::plus{}, std::not_equal_to{}));
    }
  }
}

TEST_CASE("The verifier finds an element that is not on exactly one tile") {
  Graph graph =
      compile(Model::parse("g (float[8] x) => (y) { y = Softmax (x) }"), {.device = {.tilesPerIpu = 4}});
  TileMap map = tileMapOf(graph);
  const MappingId sound = map[graph.findTensor("x")];
  const auto half = [&](int64_t from, int64_t to) { return Piece{sound, {{4}, {1}, from}, {{4}, {1}, to}}; };
  const auto verifyWith = [&](MappingId mapping) {
    map.set(graph.findTensor("y"), mapping);
    graph.setTileMap(std::make_shared<TileMap>(map));
    verifyTileMap(graph);
  };
  CHECK_NOTHROW(verifyWith(map.mappings.add(Patchwork{8, {half(4, 0), half(0, 4)}})));
  for (const MappingId broken :
       {MappingId::None, map.mappings.add(Grid{.rows = {7, 1}}),
        map.mappings.add(Grid{.rows = {8, 2}, .firstTile = 3}), map.mappings.add(Patchwork{8, {half(0, 0)}}),
        map.mappings.add(Patchwork{8, {half(0, 0), half(4, 3)}}),
        map.mappings.add(Patchwork{8, {half(0, 0), half(5, 4)}})}) {
    CHECK_THROWS_WITH(verifyWith(broken), "tensor 'y' does not have every element on exactly one tile");
  }
}

} // namespace
} // namespace graphspec::test
