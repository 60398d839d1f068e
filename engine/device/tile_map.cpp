#include "engine/device/tile_map.hpp"

#include "engine/ir/op_context.hpp"

namespace graphspec {
namespace {

constexpr uint64_t fingerprintPrime = 4'294'967'291;

/// The sum of the first `count` powers of `base`, and the power that follows them.
std::pair<uint64_t, uint64_t> geometricSeries(uint64_t base, int64_t count) {
  uint64_t sum = 0;
  uint64_t power = 1;
  for (int bit = std::bit_width(static_cast<uint64_t>(count)); bit-- > 0;) {
    sum = sum * (1 + power) % fingerprintPrime;
    power = power * power % fingerprintPrime;
    if (((count >> bit) & 1) != 0) {
      sum = (sum + power) % fingerprintPrime;
      power = power * base % fingerprintPrime;
    }
  }
  return {sum, power};
}

/// The sum of x^position over a layout, for a fixed x. Layouts cover each position exactly once when
/// these polynomials add up to that of the whole, and checking so needs no walk over their rows.
uint64_t fingerprintOf(const Layout& layout) {
  constexpr uint64_t x = 2'654'435'761;
  uint64_t product = geometricSeries(x, layout.offset).second;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const uint64_t step = geometricSeries(x, layout.strides[axis]).second;
    product = product * geometricSeries(step, layout.shape[axis]).first % fingerprintPrime;
  }
  return product;
}

bool staysWithin(const Layout& layout, int64_t elements) {
  int64_t lowest = layout.offset;
  int64_t highest = layout.offset;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    (layout.strides[axis] < 0 ? lowest : highest) += layout.strides[axis] * (layout.shape[axis] - 1);
  }
  return lowest >= 0 && highest < elements;
}

bool isSound(const Grid& grid, const Device& device) {
  const auto isCut = [](const Cut& cut) { return cut.parts >= 1 && cut.parts <= cut.length; };
  return isCut(grid.rows) && isCut(grid.columns) && grid.firstTile >= 0 &&
         grid.firstTile + grid.tiles() <= device.tilesPerIpu;
}

bool isSound(const Patchwork& patchwork, const Mappings& mappings, const std::vector<bool>& sound) {
  const auto& [elements, pieces, background] = patchwork;
  uint64_t covered = 0;
  for (const auto& [source, from, to] : pieces) {
    if (!sound[std::to_underlying(source)] || from.shape != to.shape ||
        std::ranges::contains(to.strides, 0) || !staysWithin(from, mappings.elements(source)) ||
        !staysWithin(to, elements)) {
      return false;
    }
    covered = (covered + fingerprintOf(to)) % fingerprintPrime;
  }
  if (background != MappingId::None) {
    return pieces.size() <= 1 && sound[std::to_underlying(background)] &&
           mappings.elements(background) == elements;
  }
  return covered == fingerprintOf(Layout::dense({elements}));
}

} // namespace

bool livesOnTiles(const Tensor& tensor) { return !tensor.remote && !tensor.type.isDynamic(); }

const TileMap& tileMapOf(const Graph& graph) {
  if (graph.tileMap() == nullptr) {
    fail("tensors have no tiles before the pass tile_map");
  }
  return *graph.tileMap();
}

void verifyTileMap(const Graph& graph) {
  const TileMap& map = tileMapOf(graph);
  // A mapping's sources come before it.
  std::vector<bool> sound(map.mappings.size());
  for (size_t index = 0; index < sound.size(); ++index) {
    const Mapping& mapping = map.mappings[static_cast<MappingId>(index)];
    const auto* grid = std::get_if<Grid>(&mapping);
    sound[index] = grid != nullptr ? isSound(*grid, graph.device())
                                   : isSound(std::get<Patchwork>(mapping), map.mappings, sound);
  }
  for (const TensorId id : graph.tensors()) {
    const MappingId mapping = map[id];
    if (livesOnTiles(graph[id]) && (mapping == MappingId::None || !sound[std::to_underlying(mapping)] ||
                                    map.mappings.elements(mapping) != graph[id].type.elements())) {
      failInternally("tensor '{}' does not have every element on exactly one tile", graph[id].name);
    }
  }
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    for (const auto [input, output] : op.overwrites()) {
      if (map[op.inputs[input]] != map[op.outputs[output]]) {
        failInternally("{} is in place, but its result is on other tiles than its input", describe(op));
      }
    }
  }
}

} // namespace graphspec
