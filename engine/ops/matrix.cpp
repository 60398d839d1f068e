#include "engine/ops/matrix.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace graphspec::ops {
namespace {

/// A tile of sums fills half of the AVX2 vector registers.
constexpr int64_t tileRows = 4;
template <typename T> constexpr int64_t tileColumns = 64 / sizeof(T);

/// A block of the left operand stays in the second-level cache.
constexpr int64_t blockRows = 256;
constexpr int64_t blockDepth = 256;

/// Copies `block` into strips of `Width` rows, each stored column by column and padded with zeros.
template <int64_t Width, typename T> void pack(const Matrix<T>& block, std::vector<T>& strips) {
  strips.assign((block.rows + Width - 1) / Width * Width * block.columns, T{});
  for (int64_t first = 0; first < block.rows; first += Width) {
    const int64_t count = std::min(Width, block.rows - first);
    T* strip = strips.data() + first * block.columns;
    for (int64_t column = 0; column < block.columns; ++column) {
      for (int64_t row = 0; row < count; ++row) {
        strip[column * Width + row] = block[first + row, column];
      }
    }
  }
}

/// Adds the product of two strips to the top left corner of `sum`.
template <typename T>
[[gnu::always_inline]] inline void addTile(const T* lhs, const T* rhs, int64_t depth, const Matrix<T>& sum) {
  std::array<std::array<T, tileColumns<T>>, tileRows> tile{};
  for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int64_t row = 0; row < tileRows; ++row) {
#pragma GCC unroll 2
      for (int64_t column = 0; column < tileColumns<T>; ++column) {
        tile[row][column] += lhs[k * tileRows + row] * rhs[k * tileColumns<T> + column];
      }
    }
  }
  for (int64_t row = 0; row < std::min(tileRows, sum.rows); ++row) {
    for (int64_t column = 0; column < std::min(tileColumns<T>, sum.columns); ++column) {
      sum[row, column] += tile[row][column];
    }
  }
}

/// Without fused multiply-adds, so the results are the same on every CPU.
template <typename T>
[[gnu::target("avx2")]] void addTileWithAvx2(const T* lhs, const T* rhs, int64_t depth,
                                             const Matrix<T>& sum) {
  addTile(lhs, rhs, depth, sum);
}

Matrix<uint64_t> asUnsigned(const Matrix<int64_t>& matrix) {
  return {reinterpret_cast<uint64_t*>(matrix.data), matrix.rows, matrix.columns, matrix.rowStride,
          matrix.columnStride};
}

} // namespace

template <typename T> void addProduct(const Matrix<T>& lhs, const Matrix<T>& rhs, const Matrix<T>& sum) {
  if constexpr (std::is_same_v<T, int64_t>) {
    addProduct(asUnsigned(lhs), asUnsigned(rhs), asUnsigned(sum));
  } else {
    const auto addTileKernel = __builtin_cpu_supports("avx2") ? addTileWithAvx2<T> : addTile<T>;
    std::vector<T> lhsStrips;
    std::vector<T> rhsStrip;
    for (int64_t k = 0; k < lhs.columns; k += blockDepth) {
      const int64_t depth = std::min(blockDepth, lhs.columns - k);
      for (int64_t top = 0; top < sum.rows; top += blockRows) {
        const int64_t height = std::min(blockRows, sum.rows - top);
        pack<tileRows>(lhs.rowRange(top, height).columnRange(k, depth), lhsStrips);
        for (int64_t left = 0; left < sum.columns; left += tileColumns<T>) {
          const int64_t width = std::min(tileColumns<T>, sum.columns - left);
          pack<tileColumns<T>>(rhs.rowRange(k, depth).columnRange(left, width).transposed(), rhsStrip);
          for (int64_t row = 0; row < height; row += tileRows) {
            addTileKernel(lhsStrips.data() + row * depth, rhsStrip.data(), depth,
                          sum.rowRange(top + row, height - row).columnRange(left, width));
          }
        }
      }
    }
  }
}

template void addProduct(const Matrix<float>&, const Matrix<float>&, const Matrix<float>&);
template void addProduct(const Matrix<double>&, const Matrix<double>&, const Matrix<double>&);
template void addProduct(const Matrix<int64_t>&, const Matrix<int64_t>&, const Matrix<int64_t>&);
template void addProduct(const Matrix<uint64_t>&, const Matrix<uint64_t>&, const Matrix<uint64_t>&);

} // namespace graphspec::ops
