#pragma once

#include "engine/runtime/simd/product.hpp"

#include <algorithm>

namespace graphspec::runtime {

/// The right factor of a product, cut into panels of columns. Each panel is stored row by row, and
/// the last is padded to whole vectors.
class Panels {
public:
  explicit Panels(simd::Extent matrix) : matrix_(matrix) {}

  [[nodiscard]] int64_t floats() const { return matrix_.rows * simd::wholeVectors(matrix_.columns); }
  /// Of the panel that starts at `column`.
  [[nodiscard]] int64_t columnsFrom(int64_t column) const {
    return std::min(width_, matrix_.columns - column);
  }
  [[nodiscard]] int64_t strideFrom(int64_t column) const {
    return std::min(width_, simd::wholeVectors(matrix_.columns - column));
  }
  [[nodiscard]] int64_t offsetOf(int64_t row, int64_t column) const {
    return column * matrix_.rows + row * strideFrom(column);
  }
  [[nodiscard]] int64_t width() const { return width_; }

  void pack(const float* from, simd::Strides strides, float* to) const;

private:
  simd::Extent matrix_;
  int64_t width_ = simd::productKernel().panelColumns;
};

/// Multiplies matrices of floats with given sizes and strides, in blocks that stay in cache. The
/// order of each sum depends on the depth alone, so sharing out the result changes none of it.
class Multiplier {
public:
  struct Form {
    simd::Extent result;
    int64_t depth;
    simd::Strides lhs;
    /// Unset for `Panels`.
    std::optional<simd::Strides> rhs;
    /// The result's columns are adjacent.
    int64_t resultStride;
    /// Adds to what the result holds.
    bool accumulates = false;
    std::optional<simd::Bounds> bounds;
  };

  struct Operands {
    const float* lhs;
    const float* rhs;
    float* result;
    /// Null, or an element for each column.
    const float* bias;
    float* scratch;
    /// That of the next run, if it is known, to fetch ahead.
    const float* nextRhs;
    /// Leaves out the terms from here on, of which there must be some before.
    std::optional<int64_t> usedDepth;
  };

  explicit Multiplier(const Form& form);

  /// Whether panels would be read no faster than a right factor where it lies.
  [[nodiscard]] static bool isOnePanel(int64_t columns, simd::Strides strides);

  [[nodiscard]] const Form& form() const { return form_; }
  [[nodiscard]] int64_t scratchFloats() const { return lhsScratch_ + rhsScratch_; }

  /// Computes the result from corner `begin` up to `end`. Their columns lie between panels.
  void run(const Operands& operands, simd::Extent begin, simd::Extent end) const;

private:
  /// Some rows of one panel of the right factor.
  struct Piece {
    int64_t row;
    int64_t column;
  };

  [[nodiscard]] int64_t depthOf(Piece piece) const { return std::min(blockDepth_, form_.depth - piece.row); }
  [[nodiscard]] const float* locate(const float* rhs, Piece piece) const;
  [[nodiscard]] bool copiesRhs(int64_t columns) const;
  [[nodiscard]] simd::Lookahead lookahead(const float* rhs, Piece piece, int64_t rows) const;
  void readLhs(const Operands& operands, int64_t row, int64_t column, simd::PanelProduct& panel) const;
  void readRhs(const Operands& operands, Piece piece, simd::PanelProduct& panel) const;

  Form form_;
  Panels panels_;
  const simd::ProductKernel* kernel_ = &simd::productKernel();
  int64_t blockRows_;
  int64_t blockDepth_;
  int64_t lhsScratch_ = 0;
  int64_t rhsScratch_ = 0;
};

} // namespace graphspec::runtime
