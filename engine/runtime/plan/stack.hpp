#pragma once

#include "engine/runtime/plan/view.hpp"
#include "engine/runtime/simd/extent.hpp"

// Views as stacks of matrices, whose rows and columns are the last two axes.
namespace graphspec::runtime {

[[nodiscard]] inline simd::Extent extentOf(const View& matrices) {
  return {matrices.shape().end()[-2], matrices.shape().back()};
}
[[nodiscard]] inline simd::Strides stridesOf(const View& matrices) {
  return {matrices.layout.strides.end()[-2], matrices.layout.strides.back()};
}
/// With the last two axes swapped.
[[nodiscard]] View transposed(View matrices);
[[nodiscard]] View firstMatrix(const View& matrices);
/// The shape of such matrices, stacked as those of `stack` are.
[[nodiscard]] Shape stackedShape(const View& matrices, Shape stack);

/// Finds the matrices of several stacks that are broadcast to one.
class Stack {
public:
  /// `shape` includes the two axes of a matrix, which are ignored.
  Stack(const Shape& shape, std::span<const View> operands);

  [[nodiscard]] int64_t size() const { return size_; }
  /// In elements, from the operand's first.
  [[nodiscard]] int64_t offsetOf(int64_t matrix, size_t operand) const {
    int64_t offset = 0;
    for (auto axis = axes_.begin(); matrix > 0; matrix /= axis++->length) {
      offset += matrix % axis->length * axis->strides[operand];
    }
    return offset;
  }

private:
  struct Axis {
    int64_t length;
    /// By operand.
    Ints strides;
  };

  /// Those longer than 1, from the innermost.
  std::vector<Axis> axes_;
  int64_t size_ = 1;
};

} // namespace graphspec::runtime
