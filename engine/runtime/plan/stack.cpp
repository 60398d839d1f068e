#include "engine/runtime/plan/stack.hpp"

namespace graphspec::runtime {

View transposed(View matrices) {
  Layout& layout = matrices.layout;
  std::swap(layout.shape.end()[-2], layout.shape.back());
  std::swap(layout.strides.end()[-2], layout.strides.back());
  return matrices;
}

View firstMatrix(const View& matrices) {
  const Layout& layout = matrices.layout;
  return matrices.with({.shape = {layout.shape.end() - 2, layout.shape.end()},
                        .strides = {layout.strides.end() - 2, layout.strides.end()},
                        .offset = layout.offset});
}

Shape stackedShape(const View& matrices, Shape stack) {
  std::copy(matrices.shape().end() - 2, matrices.shape().end(), stack.end() - 2);
  return stack;
}

Stack::Stack(const Shape& shape, std::span<const View> operands) {
  for (int64_t back = 3; back <= std::ssize(shape); ++back) {
    if (shape.end()[-back] == 1) {
      continue;
    }
    Axis& axis = axes_.emplace_back(shape.end()[-back]);
    size_ *= axis.length;
    for (const View& operand : operands) {
      const bool moves = back <= std::ssize(operand.shape()) && operand.shape().end()[-back] > 1;
      axis.strides.push_back(moves ? operand.layout.strides.end()[-back] : 0);
    }
  }
}

} // namespace graphspec::runtime
