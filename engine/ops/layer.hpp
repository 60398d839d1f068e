#pragma once

#include "engine/ops/define.hpp"

// What the definitions of layers share: walks over tensors, and a few checks.
namespace graphspec::ops {

template <typename T> [[nodiscard]] T* elementsOf(const Array& array) { return array.span<T>().data(); }

/// Sets every element to zero, and gives the first.
template <typename T> T* zeroed(const Array& array) {
  std::ranges::fill(array.span<T>(), T{});
  return elementsOf<T>(array);
}

/// A shape seen as three axes, of which the middle one is of interest.
struct AxisSplit {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  /// The middle joins the axes from `first` up to `end`.
  AxisSplit(std::span<const int64_t> shape, size_t first, size_t end)
      : outer(elementCount(shape.first(first))), length(elementCount(shape.subspan(first, end - first))),
        inner(elementCount(shape.subspan(end))) {}
  AxisSplit(std::span<const int64_t> shape, size_t axis) : AxisSplit(shape, axis, axis + 1) {}
};

/// The elements that differ only along one axis. `lane[i]` is the position of one in its tensor.
struct Lane {
  int64_t start = 0;
  int64_t stride = 1;
  int64_t length = 0;

  int64_t operator[](int64_t index) const { return start + index * stride; }
};

/// The lanes along the middle axis are numbered in row-major order of the other two.
[[nodiscard]] inline Lane laneAt(const AxisSplit& split, int64_t number) {
  return {.start = number / split.inner * split.length * split.inner + number % split.inner,
          .stride = split.inner,
          .length = split.length};
}

template <typename Visit> void forEachLane(const AxisSplit& split, const Visit& visit) {
  for (int64_t number = 0; number < split.outer * split.inner; ++number) {
    visit(laneAt(split, number));
  }
}

/// Calls `visit(i, a, b)` for each element `i` of `shape`, with the positions of the elements that
/// broadcast to it from tensors of shapes `first` and `second`.
template <typename Visit>
void forEachBroadcast(const Shape& shape, const Shape& first, const Shape& second, const Visit& visit) {
  forEachRow(std::array{Layout::dense(shape), Layout::dense(first).broadcastTo(shape),
                        Layout::dense(second).broadcastTo(shape)},
             [&](const auto at, const auto step, int64_t length) {
               for (int64_t i = 0; i < length; ++i) {
                 visit(at[0] + i, at[1] + i * step[1], at[2] + i * step[2]);
               }
             });
}

/// Whether a flag that may be absent is present and true.
[[nodiscard]] bool isSet(const Attributes& attributes, std::string_view flag);

/// The axes from `first` up to `end`.
[[nodiscard]] Ints axisRange(size_t first, size_t end);

/// The input, if it is present, broadcasts to `shape` without enlarging it.
void requireBroadcastsTo(const OpContext& op, size_t input, const Shape& shape);

/// An attribute of ours alone.
[[nodiscard]] AttributeDef internalAttribute(std::string_view name, Attribute fallback);

/// Multiplies by a constant. It adds nothing for a factor of 1.
TensorId scaled(Builder& builder, TensorId input, double factor);

/// Zeros of the type and shape of `like`.
TensorId zerosLike(Builder& builder, TensorId like);

/// Gives each of the op's first inputs that needs a gradient the one at its index.
void setGradients(GradientBuilder& builder, const std::vector<TensorId>& gradients);

} // namespace graphspec::ops
