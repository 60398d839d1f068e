#include "engine/runtime/kernels/multiplier.hpp"

#include "engine/runtime/simd/tile_moves.hpp"

#include <cstdlib>

namespace graphspec::runtime {
namespace {

/// Each piece of the right factor is read, or copied, once for this many rows.
constexpr int64_t mostBlockRows = 88 * simd::stripRows;
constexpr int64_t lineFloats = 16;
/// Copying a factor pays only for more rows than this.
constexpr int64_t mostRowsWithoutCopy = 2 * simd::stripRows;

void copyToPanel(simd::Extent extent, const float* from, simd::Strides strides, float* to, int64_t stride) {
  if (extent.columns < stride) {
    std::fill_n(to, extent.rows * stride, 0.F); // Stray values could be subnormal, which is slow.
  }
  simd::tileMoves().copy(extent, from, strides, to, {stride, 1});
}

} // namespace

void Panels::pack(const float* from, simd::Strides strides, float* to) const {
  // A band of rows is read through once, so that the reads stream.
  const int64_t band = strides.column == 1 ? lineFloats : matrix_.rows;
  for (int64_t row = 0; row < matrix_.rows; row += band) {
    for (int64_t column = 0; column < matrix_.columns; column += width_) {
      copyToPanel({std::min(band, matrix_.rows - row), columnsFrom(column)},
                  from + row * strides.row + column * strides.column, strides, to + offsetOf(row, column),
                  strideFrom(column));
    }
  }
}

Multiplier::Multiplier(const Form& form)
    : form_(form), panels_({form.depth, form.result.columns}),
      blockRows_(simd::evenPart(form.result.rows, mostBlockRows, simd::stripRows)),
      blockDepth_(std::min(form.depth, simd::evenPart(form.depth, kernel_->panelDepth, lineFloats))) {
  // A strip of a transposed matrix has a cache line for each step, and they evict each other.
  if (std::abs(form.lhs.column) > lineFloats && form.result.rows > mostRowsWithoutCopy) {
    lhsScratch_ = simd::wholeVectors(blockRows_) * simd::wholeVectors(blockDepth_);
  }
  if (copiesRhs(form.result.columns)) {
    rhsScratch_ = blockDepth_ * panels_.strideFrom(0);
  }
}

bool Multiplier::isOnePanel(int64_t columns, simd::Strides strides) {
  const simd::ProductKernel& kernel = simd::productKernel();
  return strides.column == 1 && columns % kernel.lanes == 0 && std::abs(strides.row) <= kernel.panelColumns;
}

bool Multiplier::copiesRhs(int64_t columns) const {
  return form_.rhs && !isOnePanel(columns, {form_.result.rows > mostRowsWithoutCopy ? form_.rhs->row : 0,
                                            form_.rhs->column});
}

const float* Multiplier::locate(const float* rhs, Piece piece) const {
  return rhs + (form_.rhs ? piece.row * form_.rhs->row + piece.column * form_.rhs->column
                          : panels_.offsetOf(piece.row, piece.column));
}

simd::Lookahead Multiplier::lookahead(const float* rhs, Piece piece, int64_t rows) const {
  if (rhs == nullptr) {
    return {};
  }
  const float* data = locate(rhs, piece);
  const int64_t columns = panels_.columnsFrom(piece.column);
  if (!form_.rhs) {
    const int64_t strips = std::min(simd::divideUp(rows, simd::stripRows), columns);
    const int64_t step = simd::divideUp(columns, strips);
    return {.data = data, .strides = {step * depthOf(piece), step}, .strips = simd::divideUp(columns, step)};
  }
  const int64_t columnsEachLine = form_.rhs->column == 1 ? lineFloats : 1;
  return {.data = data,
          .strides = {columnsEachLine * form_.rhs->column, form_.rhs->row},
          .strips = simd::divideUp(columns, columnsEachLine)};
}

void Multiplier::readLhs(const Operands& operands, int64_t row, int64_t column,
                         simd::PanelProduct& panel) const {
  panel.lhs = operands.lhs + row * form_.lhs.row + column * form_.lhs.column;
  panel.lhsStrides = form_.lhs;
  if (lhsScratch_ > 0) {
    panel.lhsStrides = {1, simd::wholeVectors(panel.extent.rows)};
    simd::tileMoves().copy({panel.depth, panel.extent.rows}, panel.lhs, {form_.lhs.column, form_.lhs.row},
                           operands.scratch, {panel.lhsStrides.column, 1});
    panel.lhs = operands.scratch;
  }
}

void Multiplier::readRhs(const Operands& operands, Piece piece, simd::PanelProduct& panel) const {
  panel.rhs = locate(operands.rhs, piece);
  panel.rhsStride = panels_.strideFrom(piece.column);
  if (copiesRhs(panel.extent.columns)) {
    float* copy = operands.scratch + lhsScratch_;
    copyToPanel({panel.depth, panel.extent.columns}, panel.rhs, *form_.rhs, copy, panel.rhsStride);
    panel.rhs = copy;
  } else if (form_.rhs) {
    panel.rhsStride = form_.rhs->row;
  }
}

void Multiplier::run(const Operands& operands, simd::Extent begin, simd::Extent end) const {
  const int64_t depth = operands.usedDepth.value_or(form_.depth);
  simd::PanelProduct panel{.resultStride = form_.resultStride};
  for (int64_t row = begin.rows; row < end.rows; row += blockRows_) {
    panel.extent.rows = std::min(blockRows_, end.rows - row);
    for (Piece piece{.row = 0, .column = begin.columns}; piece.row < depth;) {
      if (piece.column == begin.columns) {
        panel.depth = std::min(blockDepth_, depth - piece.row);
        readLhs(operands, row, piece.row, panel);
      }
      panel.extent.columns = panels_.columnsFrom(piece.column);
      readRhs(operands, piece, panel);
      panel.result = operands.result + row * form_.resultStride + piece.column;
      panel.accumulates = form_.accumulates || piece.row > 0;
      const bool finishes = piece.row + panel.depth == depth;
      panel.bias = finishes && operands.bias != nullptr ? operands.bias + piece.column : nullptr;
      panel.bounds = finishes ? form_.bounds : std::nullopt;

      piece.column += panels_.width();
      if (piece.column >= end.columns) {
        piece = {.row = piece.row + blockDepth_, .column = begin.columns};
      }
      const float* following = row + blockRows_ < end.rows ? operands.rhs : operands.nextRhs;
      panel.ahead = piece.row < depth ? lookahead(operands.rhs, piece, panel.extent.rows)
                                      : lookahead(following, {0, begin.columns}, panel.extent.rows);
      kernel_->multiply(panel);
    }
  }
}

} // namespace graphspec::runtime
