#pragma once

#include "engine/runtime/simd/map.hpp"

namespace graphspec::runtime::simd {

/// Moves between strided memory and tiles.
struct TileMoves {
  /// Transposes by blocks where one side is adjacent along rows and the other along columns.
  void (*copy)(Extent, const float* from, Strides fromStrides, float* to, Strides toStrides);
  /// Fills `widestVector` floats for each row.
  void (*spread)(int64_t rows, const float* from, int64_t rowStride, float* to);
  void (*fromBools)(Extent, const uint8_t* from, Strides strides, const Tile& to);
  void (*toBools)(Extent, const Tile& from, uint8_t* to, Strides strides);
};

[[nodiscard]] const TileMoves& tileMoves();

} // namespace graphspec::runtime::simd
