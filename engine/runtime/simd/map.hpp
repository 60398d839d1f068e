#pragma once

#include "engine/runtime/simd/extent.hpp"

#include <string_view>

// Elementwise functions on tiles: a few rows of floats that stay in the nearest cache.
namespace graphspec::runtime::simd {

/// Columns are adjacent.
struct Tile {
  float* data;
  int64_t rowStride;
  /// 0 for an input whose rows each hold one value, `widestVector` times; otherwise all ones.
  int64_t columnMask;
};

/// The output may be one of the inputs. Truth values are 0 and 1.
using MapFunction = void (*)(Extent extent, const Tile& output, const Tile* const* inputs);

/// Null if there is none. A function that an op's name stands for computes that op.
[[nodiscard]] MapFunction findMapFunction(std::string_view name);

} // namespace graphspec::runtime::simd
