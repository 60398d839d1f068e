#pragma once

#include <cstdint>

namespace graphspec::ops {

/// A strided view of a matrix that something else owns.
template <typename T> struct Matrix {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t rowStride = columns;
  int64_t columnStride = 1;

  T& operator[](int64_t row, int64_t column) const { return data[row * rowStride + column * columnStride]; }

  [[nodiscard]] Matrix transposed(bool swap = true) const {
    return swap ? Matrix{data, columns, rows, columnStride, rowStride} : *this;
  }
  [[nodiscard]] Matrix rowRange(int64_t first, int64_t count) const {
    return {data + first * rowStride, count, columns, rowStride, columnStride};
  }
  [[nodiscard]] Matrix columnRange(int64_t first, int64_t count) const {
    return transposed().rowRange(first, count).transposed();
  }
};

/// `sum += lhs * rhs`, for the four compute types. Integers wrap. Each element's terms are added
/// in an order that depends on nothing but their number.
template <typename T> void addProduct(const Matrix<T>& lhs, const Matrix<T>& rhs, const Matrix<T>& sum);

} // namespace graphspec::ops
