#pragma once

#include "engine/tensor/dtype.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace graphspec {

/// Dimensions, strides, axes and other short lists of integers.
using Ints = std::vector<int64_t>;
using Shape = Ints;

inline constexpr size_t maxRank = 32;
/// Small enough that sums of many sizes cannot overflow.
inline constexpr int64_t maxTensorBytes = int64_t{1} << 40;

/// The product of the dimensions. Refuses one that overflows.
[[nodiscard]] int64_t elementCount(std::span<const int64_t> shape);

/// Resolves an axis that may count from the back. Refuses one outside the rank.
[[nodiscard]] size_t resolveAxis(int64_t axis, size_t rank);

/// The shape of a NumPy broadcast. Refuses shapes that do not agree.
[[nodiscard]] Shape broadcastShapes(const Shape& a, const Shape& b);

/// "[2,3]"
[[nodiscard]] std::string toString(std::span<const int64_t> values);

enum class ValueKind : uint8_t {
  Tensor,
  /// In a graph: a tensor whose shape depends on data, a sequence or an optional. Which one, and of
  /// what type, shows only when the program runs.
  Dynamic,
  /// Only of arrays: a list of tensors, and an optional without an element.
  Sequence,
  Nothing,
};

struct TensorType {
  DType dtype = DType::Float;
  /// Anything but a tensor has the shape [0], so no memory is planned or mapped for it.
  Shape shape;
  ValueKind kind = ValueKind::Tensor;

  [[nodiscard]] static TensorType dynamic() { return {.shape = {0}, .kind = ValueKind::Dynamic}; }
  [[nodiscard]] bool isDynamic() const { return kind == ValueKind::Dynamic; }
  [[nodiscard]] bool isTensor() const { return kind == ValueKind::Tensor; }

  [[nodiscard]] size_t rank() const { return shape.size(); }
  [[nodiscard]] int64_t elements() const { return elementCount(shape); }
  [[nodiscard]] int64_t bytes() const { return elements() * static_cast<int64_t>(byteWidth(dtype)); }
  bool operator==(const TensorType&) const = default;
};

/// Refuses a negative dimension, and a rank or size past the limits above.
void checkLimits(const TensorType& type);

/// "float[2,3]"
[[nodiscard]] std::string toString(const TensorType& type);

} // namespace graphspec
