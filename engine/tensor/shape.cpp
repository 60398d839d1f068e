#include "engine/tensor/shape.hpp"

#include "engine/support/error.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace graphspec {

int64_t elementCount(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dim : shape) {
    if (__builtin_mul_overflow(count, dim, &count)) {
      fail("shape {} is past the limit of 1 TiB for a tensor", toString(shape));
    }
  }
  return count;
}

size_t resolveAxis(int64_t axis, size_t rank) {
  const auto signedRank = static_cast<int64_t>(rank);
  if (axis < -signedRank || axis >= signedRank) {
    fail("axis {} is out of range for rank {}", axis, rank);
  }
  return static_cast<size_t>(axis < 0 ? axis + signedRank : axis);
}

Shape broadcastShapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const size_t lead = result.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& dim = result[lead + axis];
    if (dim == 1) {
      dim = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != dim) {
      fail("shapes {} and {} do not broadcast", toString(a), toString(b));
    }
  }
  return result;
}

std::string toString(std::span<const int64_t> values) { return fmt::format("[{}]", fmt::join(values, ",")); }

void checkLimits(const TensorType& type) {
  if (type.rank() > maxRank) {
    fail("rank {} is past the limit of {}", type.rank(), maxRank);
  }
  // Zeros count as ones, so that no stride of an empty tensor can overflow either.
  int64_t room = maxTensorBytes / static_cast<int64_t>(byteWidth(type.dtype));
  for (const int64_t dim : type.shape) {
    if (dim < 0) {
      fail("shape {} has a negative dimension", toString(type.shape));
    }
    room /= std::max<int64_t>(dim, 1);
  }
  if (room == 0) {
    fail("{} is past the limit of 1 TiB for a tensor", toString(type));
  }
}

std::string toString(const TensorType& type) {
  switch (type.kind) {
  case ValueKind::Dynamic: return "dynamic";
  case ValueKind::Sequence: return fmt::format("seq({})", toString(type.dtype));
  case ValueKind::Nothing: return "an empty optional";
  case ValueKind::Tensor: break;
  }
  return fmt::format("{}{}", toString(type.dtype), toString(type.shape));
}

} // namespace graphspec
