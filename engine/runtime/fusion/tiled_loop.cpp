#include "engine/runtime/fusion/tiled_loop.hpp"

#include "engine/runtime/fusion/formula.hpp"
#include "engine/runtime/simd/tile_moves.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {
namespace {

/// All registers together, which leaves room in the nearest cache for the operands.
constexpr int64_t registerFloats = 4096;
constexpr int64_t mostTileFloats = 1024;
/// A transposing tile is about square, so that it uses whole cache lines on both sides.
constexpr int64_t transposingColumns = 32;
/// Shorter rows waste most of each vector, and are better transposed.
constexpr int64_t leastColumns = 5;

/// Smaller operands are likely to be in cache already.
constexpr int64_t leastStreamedFloats = 1 << 16;

using simd::divideUp;

} // namespace

class TiledLoop::Runner {
public:
  explicit Runner(TiledLoop&& loop) : actions_(std::move(loop.actions_)), slots_(std::move(loop.slots_)) {
    const Shape& shape = loop.layouts_[0].shape;
    whole_ = {.rows = shape[shape.size() - 2], .columns = shape.back()};
    outer_.assign(shape.begin(), shape.end() - 2);
    for (size_t operand = 0; operand < loop.views_.size(); ++operand) {
      operands_.push_back({.strides = loop.stridesOf(operand),
                           .outerStrides = loop.layouts_[operand].strides,
                           .width = static_cast<int64_t>(byteWidth(loop.views_[operand].dtype))});
    }
    constexpr int64_t vector = simd::widestVector;
    tileFloats_ =
        std::min(mostTileFloats, registerFloats / std::max<int64_t>(loop.registers_, 1) / vector * vector);
    const bool square = loop.transposes_ && whole_.rows >= transposingColumns;
    tile_.columns = std::min({whole_.columns, tileFloats_, square ? transposingColumns : tileFloats_});
    registerStride_ = simd::wholeVectors(tile_.columns);
    tile_.rows = std::min(whole_.rows, tileFloats_ / registerStride_);
    counts_ = {.rows = divideUp(whole_.rows, tile_.rows), .columns = divideUp(whole_.columns, tile_.columns)};
    tileCount_ = elementCount(outer_) * counts_.rows * counts_.columns;
    if (tile_.rows == 1 && tileCount_ * tile_.columns >= leastStreamedFloats) {
      for (size_t operand = 0; operand < operands_.size(); ++operand) {
        if (loop.isAddressable(operand)) {
          streamed_.push_back(operand);
        }
      }
      const int64_t functions = std::ranges::count(actions_, Kind::Apply, &Action::kind);
      fetchedEachFunction_ = simd::wholeVectors(divideUp(tile_.columns, std::max<int64_t>(functions, 1)));
    }
  }

  void operator()(const Call& call) const {
    parallelFor(tileCount_, tile_.rows * tile_.columns,
                [&](int64_t begin, int64_t end) { runTiles(call, begin, end); });
  }

private:
  struct Operand {
    simd::Strides strides;
    Ints outerStrides;
    int64_t width;
  };

  template <typename T> using Table = std::array<T, Formula::capacity>;

  void runTiles(const Call& call, int64_t begin, int64_t end) const {
    alignas(64) std::array<float, registerFloats> registers;
    Table<simd::Tile> tiles;
    for (size_t index = 0; index < slots_.size(); ++index) {
      const Slot& slot = slots_[index];
      tiles[index] = {.data = registers.data() + slot.registerIndex.value_or(0) * tileFloats_,
                      .rowStride = slot.registerIndex && !slot.spread ? registerStride_ : slot.rowStride,
                      .columnMask = slot.spread ? 0 : -1};
    }
    Table<std::byte*> planes;
    const int64_t tilesEachPlane = counts_.rows * counts_.columns;
    for (int64_t next = begin; next < end;) {
      locatePlane(call, next / tilesEachPlane, planes);
      int64_t row = next % tilesEachPlane / counts_.columns * tile_.rows;
      int64_t column = next % counts_.columns * tile_.columns;
      for (; next < end && row < whole_.rows; ++next) {
        runTile(row, column, planes, tiles);
        column += tile_.columns;
        if (column >= whole_.columns) {
          column = 0;
          row += tile_.rows;
        }
      }
    }
  }

  void locatePlane(const Call& call, int64_t plane, Table<std::byte*>& planes) const {
    std::ranges::copy(call.operands, planes.begin());
    for (size_t axis = outer_.size(); axis-- > 0; plane /= outer_[axis]) {
      for (size_t index = 0; index < operands_.size(); ++index) {
        planes[index] += plane % outer_[axis] * operands_[index].outerStrides[axis] * operands_[index].width;
      }
    }
  }

  /// Each function asks for a part of the next tile, so that memory is busy while the others compute.
  void fetch(int64_t row, int64_t column, const Table<std::byte*>& planes) const {
    for (const size_t operand : streamed_) {
      const float* first =
          reinterpret_cast<float*>(planes[operand]) + row * operands_[operand].strides.row + column;
      for (int64_t offset = 0; offset < fetchedEachFunction_; offset += simd::widestVector) {
        __builtin_prefetch(first + offset, /*write=*/0, /*locality=*/2);
      }
    }
  }

  void runTile(int64_t row, int64_t column, const Table<std::byte*>& planes, Table<simd::Tile>& tiles) const {
    const simd::Extent extent{.rows = std::min(tile_.rows, whole_.rows - row),
                              .columns = std::min(tile_.columns, whole_.columns - column)};
    const auto tileAt = [&](Place place) { return &tiles[std::to_underlying(place)]; };
    int64_t ahead = column + tile_.columns;
    for (const Action& action : actions_) {
      simd::Tile& tile = *tileAt(action.place);
      const simd::Strides strides = operands_[action.operand].strides;
      const int64_t offset = row * strides.row + column * strides.column;
      const auto floats = [&] { return reinterpret_cast<float*>(planes[action.operand]) + offset; };
      const auto bools = [&] { return reinterpret_cast<uint8_t*>(planes[action.operand]) + offset; };
      switch (action.kind) {
      case Kind::Point: tile.data = floats(); break;
      case Kind::Spread:
        moves_.spread(strides.row == 0 ? 1 : extent.rows, floats(), strides.row, tile.data);
        break;
      case Kind::Gather: moves_.copy(extent, floats(), strides, tile.data, {tile.rowStride, 1}); break;
      case Kind::Widen:
        // An operand that is broadcast along each row needs only one vector for the row.
        moves_.fromBools({extent.rows, strides.column == 0 ? simd::widestVector : extent.columns}, bools(),
                         strides, tile);
        break;
      case Kind::Scatter: moves_.copy(extent, tile.data, {tile.rowStride, 1}, floats(), strides); break;
      case Kind::Narrow: moves_.toBools(extent, tile, bools(), strides); break;
      case Kind::Apply:
        fetch(row, std::exchange(ahead, ahead + fetchedEachFunction_), planes);
        const std::array<const simd::Tile*, 3> inputs{tileAt(action.inputs[0]), tileAt(action.inputs[1]),
                                                      tileAt(action.inputs[2])};
        action.function(extent, tile, inputs.data());
      }
    }
  }

  simd::TileMoves moves_ = simd::tileMoves();
  std::vector<Action> actions_;
  std::vector<Slot> slots_;
  std::vector<Operand> operands_;
  /// The axes around the planes of rows and columns.
  Shape outer_;
  simd::Extent whole_{};
  simd::Extent tile_{};
  /// Tiles along each axis of a plane.
  simd::Extent counts_{};
  int64_t tileCount_ = 0;
  int64_t tileFloats_ = 0;
  int64_t registerStride_ = 0;
  /// The operands to fetch ahead.
  std::vector<size_t> streamed_;
  int64_t fetchedEachFunction_ = 0;
};

TiledLoop::TiledLoop(std::span<const View> operands) : views_(operands) {
  layouts_.reserve(views_.size());
  const Ints order = memoryOrder(views_[0].layout);
  for (const View& view : views_) {
    layouts_.push_back(view.layout.permuted(order));
  }
  coalesce(layouts_);
  if (layouts_[0].shape.size() == 1) {
    for (Layout& layout : layouts_) {
      layout = layout.broadcastTo({1, layout.shape[0]});
    }
  }
  const Shape& shape = layouts_[0].shape;
  const size_t last = shape.size() - 1;
  if (shape[last] < leastColumns && std::ranges::max(shape) >= transposingColumns) {
    swapAxes(std::ranges::max_element(shape) - shape.begin(), last);
  }
  // An operand that is strided along the columns is best read along the axis where it is adjacent.
  for (const Layout& candidate : layouts_) {
    const auto adjacent = std::ranges::find(candidate.strides, 1);
    if (candidate.strides[last] > 1 && adjacent != candidate.strides.end()) {
      swapAxes(adjacent - candidate.strides.begin(), last - 1);
      transposes_ = true;
      return;
    }
  }
}

void TiledLoop::swapAxes(size_t a, size_t b) {
  for (Layout& layout : layouts_) {
    std::swap(layout.shape[a], layout.shape[b]);
    std::swap(layout.strides[a], layout.strides[b]);
  }
}

simd::Strides TiledLoop::stridesOf(size_t operand) const {
  const Ints& strides = layouts_[operand].strides;
  return {.row = strides[strides.size() - 2], .column = strides.back()};
}

bool TiledLoop::isAddressable(size_t operand) const {
  return views_[operand].dtype == DType::Float && stridesOf(operand).column == 1;
}

TiledLoop::Place TiledLoop::addSlot(Slot slot) {
  slots_.push_back(slot);
  return static_cast<Place>(slots_.size() - 1);
}

TiledLoop::Place TiledLoop::inMemory(size_t operand) {
  const Place place = addSlot({.rowStride = stridesOf(operand).row});
  actions_.push_back({.kind = Kind::Point, .place = place, .operand = operand});
  return place;
}

TiledLoop::Place TiledLoop::newRegister() {
  if (freeRegisters_.empty()) {
    return addSlot({.registerIndex = registers_++});
  }
  const Place place = addSlot({.registerIndex = freeRegisters_.back()});
  freeRegisters_.pop_back();
  return place;
}

void TiledLoop::release(Place place) {
  Slot& slot = slots_[std::to_underlying(place)];
  // A function may write over its input only if the two are laid out alike.
  if (slot.registerIndex && !slot.spread && !std::exchange(slot.released, true)) {
    freeRegisters_.push_back(*slot.registerIndex);
  }
}

TiledLoop::Place TiledLoop::read(size_t operand) {
  if (isAddressable(operand)) {
    return inMemory(operand);
  }
  const simd::Strides strides = stridesOf(operand);
  const Kind kind = views_[operand].dtype == DType::Bool ? Kind::Widen
                    : strides.column == 0                ? Kind::Spread
                                                         : Kind::Gather;
  const Place place = newRegister();
  if (strides.column == 0) {
    slots_.back().spread = true;
    slots_.back().rowStride = strides.row == 0 ? 0 : simd::widestVector;
  }
  actions_.push_back({.kind = kind, .place = place, .operand = operand});
  return place;
}

void TiledLoop::apply(simd::MapFunction function, Place output, std::span<const Place> inputs) {
  Action& action = actions_.emplace_back(Action{.kind = Kind::Apply, .place = output, .function = function});
  std::ranges::copy(inputs, action.inputs.begin());
}

void TiledLoop::write(size_t operand, Place from) {
  if (isAddressable(operand)) {
    apply(simd::findMapFunction("copy"), inMemory(operand), {&from, 1});
  } else {
    const Kind kind = views_[operand].dtype == DType::Bool ? Kind::Narrow : Kind::Scatter;
    actions_.push_back({.kind = kind, .place = from, .operand = operand});
  }
}

Kernel TiledLoop::finish() && { return Runner(std::move(*this)); }

} // namespace graphspec::runtime
