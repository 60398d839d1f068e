#pragma once

#include "engine/tensor/layout.hpp"

namespace graphspec::test {

/// The slow, obvious reading of a layout: its positions, in row-major order.
inline Ints positionsOf(const Layout& layout) {
  Ints positions;
  for (int64_t element = 0; element < layout.elements(); ++element) {
    int64_t position = layout.offset;
    int64_t rest = element;
    for (size_t axis = layout.shape.size(); axis-- > 0; rest /= layout.shape[axis]) {
      position += rest % layout.shape[axis] * layout.strides[axis];
    }
    positions.push_back(position);
  }
  return positions;
}

} // namespace graphspec::test
