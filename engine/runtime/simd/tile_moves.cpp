#include "engine/runtime/simd/tile_moves.hpp"

#include "engine/runtime/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/runtime/simd/tile_moves.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "engine/runtime/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {
namespace {

template <typename From, typename To>
void copyEach(Extent extent, const From* from, Strides fromStrides, To* to, Strides toStrides) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = 0; column < extent.columns; ++column) {
      to[row * toStrides.row + column * toStrides.column] =
          static_cast<To>(from[row * fromStrides.row + column * fromStrides.column]);
    }
  }
}

/// Four adjacent elements from each of as many places as the vector has room for, `stride` apart.
template <typename Tag> HWY_INLINE auto loadFours(Tag tag, const float* from, int64_t stride) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, from);
  } else {
    constexpr hn::Half<Tag> half;
    return hn::Combine(tag, loadFours(half, from + hn::MaxLanes(half) / 4 * stride, stride),
                       loadFours(half, from, stride));
  }
}

/// From columns of adjacent elements, `fromStride` apart, to such rows, `toStride` apart.
template <typename Tag>
void transpose(Tag tag, Extent extent, const float* from, int64_t fromStride, float* to, int64_t toStride) {
  constexpr auto width = static_cast<int64_t>(hn::MaxLanes(Tag()));
  const int64_t rows = extent.rows / 4 * 4;
  const int64_t columns = extent.columns / width * width;
  for (int64_t column = 0; column < columns; column += width) {
    for (int64_t row = 0; row < rows; row += 4) {
      const auto load = [&](int64_t k) {
        return loadFours(tag, from + (column + k) * fromStride + row, 4 * fromStride);
      };
      const auto store = [&](int64_t k, auto value) {
        hn::StoreU(value, tag, to + (row + k) * toStride + column);
      };
      const auto evenLow = hn::InterleaveLower(tag, load(0), load(2));
      const auto oddLow = hn::InterleaveLower(tag, load(1), load(3));
      const auto evenHigh = hn::InterleaveUpper(tag, load(0), load(2));
      const auto oddHigh = hn::InterleaveUpper(tag, load(1), load(3));
      store(0, hn::InterleaveLower(tag, evenLow, oddLow));
      store(1, hn::InterleaveUpper(tag, evenLow, oddLow));
      store(2, hn::InterleaveLower(tag, evenHigh, oddHigh));
      store(3, hn::InterleaveUpper(tag, evenHigh, oddHigh));
    }
  }
  if constexpr (width > 4) {
    transpose(hn::FixedTag<float, 4>(), {rows, extent.columns - columns}, from + columns * fromStride,
              fromStride, to + columns, toStride);
  } else {
    copyEach({extent.columns - columns, rows}, from + columns * fromStride, {fromStride, 1}, to + columns,
             {1, toStride});
  }
  copyEach({extent.rows - rows, extent.columns}, from + rows, {1, fromStride}, to + rows * toStride,
           {toStride, 1});
}

HWY_FLATTEN void copy(Extent extent, const float* from, Strides fromStrides, float* to, Strides toStrides) {
  if (fromStrides.column == 1 && toStrides.column == 1) {
    for (int64_t row = 0; row < extent.rows; ++row) {
      forEachChunk(extent.columns, [&](auto chunk) {
        chunk.store(chunk.load(from + row * fromStrides.row), to + row * toStrides.row);
      });
    }
  } else if (fromStrides.row == 1 && toStrides.column == 1) {
    transpose(floats, extent, from, fromStrides.column, to, toStrides.row);
  } else if (fromStrides.column == 1 && toStrides.row == 1) {
    transpose(floats, {extent.columns, extent.rows}, from, fromStrides.row, to, toStrides.column);
  } else {
    copyEach(extent, from, fromStrides, to, toStrides);
  }
}

void spread(int64_t rows, const float* from, int64_t rowStride, float* to) {
  for (int64_t row = 0; row < rows; ++row) {
    hn::StoreU(splat(from[row * rowStride]), floats, to + row * widestVector);
  }
}

constexpr hn::Rebind<uint8_t, Floats> bytes;
constexpr hn::RebindToSigned<Floats> integers;

/// How many columns go by whole vectors.
int64_t vectorColumns(Extent extent, Strides strides) {
  return strides.column == 1 ? extent.columns / lanes * lanes : 0;
}

void fromBools(Extent extent, const uint8_t* from, Strides strides, const Tile& to) {
  const int64_t done = vectorColumns(extent, strides);
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = 0; column < done; column += lanes) {
      const auto wide = hn::PromoteTo(integers, hn::LoadU(bytes, from + row * strides.row + column));
      hn::StoreU(hn::ConvertTo(floats, wide), floats, to.data + row * to.rowStride + column);
    }
  }
  copyEach({extent.rows, extent.columns - done}, from + done, strides, to.data + done, {to.rowStride, 1});
}

void toBools(Extent extent, const Tile& from, uint8_t* to, Strides strides) {
  const int64_t done = vectorColumns(extent, strides);
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = 0; column < done; column += lanes) {
      const auto wide = hn::ConvertTo(integers, hn::LoadU(floats, from.data + row * from.rowStride + column));
      hn::StoreU(hn::DemoteTo(bytes, wide), bytes, to + row * strides.row + column);
    }
  }
  copyEach({extent.rows, extent.columns - done}, from.data + done, {from.rowStride, 1}, to + done, strides);
}

TileMoves moves() { return {.copy = copy, .spread = spread, .fromBools = fromBools, .toBools = toBools}; }

} // namespace
} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphspec::runtime::simd {

HWY_EXPORT(moves);

const TileMoves& tileMoves() {
  static const TileMoves chosen = (limitTargets(), HWY_DYNAMIC_DISPATCH(moves)());
  return chosen;
}

} // namespace graphspec::runtime::simd
#endif
