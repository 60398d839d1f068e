#include "engine/tensor/split.hpp"

#include "engine/tensor/value.hpp"

namespace graphspec {

Ints partLengths(const Array& split, int64_t length) {
  if (!isInteger(requireTensor(split, "split").dtype()) || split.type().rank() > 1) {
    fail("split is {}, but must be an integer or a list of integers", toString(split.type()));
  }
  Ints lengths = split.toInts();
  if (split.type().rank() == 0) {
    const int64_t size = lengths[0];
    if (size < 1) {
      fail("split is {}, but must be positive", size);
    }
    lengths.assign(static_cast<size_t>(length / size), size);
    lengths.insert(lengths.end(), length % size == 0 ? 0 : 1, length % size);
  }
  int64_t left = length;
  for (const int64_t part : lengths) {
    left = part < 0 || part > left ? -1 : left - part;
  }
  if (left != 0) {
    fail("split {} does not add up to the axis's length of {}", toString(lengths), length);
  }
  return lengths;
}

} // namespace graphspec
