#include "engine/ops/join.hpp"

#include "engine/tensor/value.hpp"

#include <numeric>

namespace graphspec::ops {
namespace {

/// An array seen as `rows` runs of entries of an axis, each entry `entryBytes` long.
struct AxisRuns {
  AxisRuns(const TensorType& type, size_t axis)
      : rows(type.elements() == 0 ? 0 : elementCount(std::span(type.shape).first(axis))),
        entryBytes(elementCount(std::span(type.shape).subspan(axis + 1)) *
                   static_cast<int64_t>(byteWidth(type.dtype))) {}

  int64_t rows;
  int64_t entryBytes;
};

TensorType withLength(TensorType type, size_t axis, int64_t length) {
  type.shape[axis] = length;
  return type;
}

[[noreturn]] void refuseToJoin(const Array& first, const Array& other) {
  fail("cannot join {} and {}", toString(first.type()), toString(other.type()));
}

} // namespace

Array takeAlong(const Array& array, size_t axis, std::span<const int64_t> indices) {
  Array result = Array::allocate(withLength(array.type(), axis, std::ssize(indices)));
  const AxisRuns runs(result.type(), axis);
  std::byte* target = result.data();
  for (int64_t row = 0; row < runs.rows; ++row) {
    for (const int64_t index : indices) {
      target = std::copy_n(array.data() + (row * array.shape()[axis] + index) * runs.entryBytes,
                           runs.entryBytes, target);
    }
  }
  return result;
}

Array sliceAlong(const Array& array, size_t axis, int64_t first, int64_t count) {
  Ints indices(static_cast<size_t>(count));
  std::ranges::iota(indices, first);
  return takeAlong(array, axis, indices);
}

Array entryAlong(const Array& array, size_t axis, int64_t index) {
  Shape shape = array.shape();
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  return takeAlong(array, axis, {&index, 1}).reshaped(std::move(shape));
}

Array concatenate(std::span<const Array> parts, int64_t axis) {
  const TensorType& first = parts[0].type();
  const size_t along = resolveAxis(axis, first.rank());
  int64_t length = 0;
  for (const Array& part : parts) {
    if (part.type().rank() != first.rank() || withLength(part.type(), along, first.shape[along]) != first) {
      refuseToJoin(parts[0], part);
    }
    length += part.shape()[along];
  }
  Array result = Array::allocate(withLength(first, along, length));
  const AxisRuns runs(result.type(), along);
  std::byte* target = result.data();
  for (int64_t row = 0; row < runs.rows; ++row) {
    for (const Array& part : parts) {
      const int64_t bytes = part.shape()[along] * runs.entryBytes;
      target = std::copy_n(part.data() + row * bytes, bytes, target);
    }
  }
  return result;
}

Array stack(std::span<const Array> parts, int64_t axis) {
  Shape shape = requireTensor(parts[0], "a value to stack").shape();
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(resolveAxis(axis, shape.size() + 1)), 1);
  std::vector<Array> entries;
  entries.reserve(parts.size());
  for (const Array& part : parts) {
    if (part.type() != parts[0].type()) {
      refuseToJoin(parts[0], part);
    }
    entries.push_back(part.reshaped(shape));
  }
  return concatenate(entries, axis);
}

} // namespace graphspec::ops
