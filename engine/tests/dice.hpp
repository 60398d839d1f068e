#pragma once

#include "engine/tensor/array.hpp"
#include "engine/tensor/dice.hpp"

namespace graphspec::test {

/// In [-1, 1).
inline Array randomFloats(const Shape& shape, uint64_t seed) {
  Dice dice(seed);
  Array array = Array::allocate({.dtype = DType::Float, .shape = shape});
  std::ranges::generate(array.span<float>(), [&] { return static_cast<float>(2 * dice.unit() - 1); });
  return array;
}

} // namespace graphspec::test
