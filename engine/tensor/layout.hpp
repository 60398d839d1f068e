#pragma once

#include "engine/tensor/shape.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace graphspec {

/// A strided view of flat storage: element `i` lies at `offset + dot(i, strides)`.
/// All figures count elements. Strides may be zero or negative.
struct Layout {
  Shape shape;
  Ints strides;
  int64_t offset = 0;

  /// Row-major, from offset 0.
  [[nodiscard]] static Layout dense(const Shape& shape);

  [[nodiscard]] int64_t elements() const { return elementCount(shape); }
  /// Whether the elements lie in row-major order without gaps, from any offset.
  [[nodiscard]] bool isContiguous() const;

  [[nodiscard]] Layout permuted(std::span<const int64_t> permutation) const;
  /// `count` elements along `axis`, `step` apart, from `start`.
  [[nodiscard]] Layout sliced(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;
  /// Repeats elements as NumPy broadcasting does.
  [[nodiscard]] Layout broadcastTo(const Shape& target) const;
  /// The same elements in the same order, if strides can express that.
  [[nodiscard]] std::optional<Layout> reshaped(const Shape& target) const;
  /// Where `inner` lands in storage, if strides can express that. `inner` indexes this
  /// layout's elements in row-major order.
  [[nodiscard]] std::optional<Layout> compose(const Layout& inner) const;

  bool operator==(const Layout&) const = default;
};

/// Whether two layouts of one shape step alike along every axis that is longer than 1.
[[nodiscard]] bool sameStrides(const Layout& a, const Layout& b);
/// Whether each index leads to the same position in both. Unlike `==`, it ignores the strides of unit axes.
[[nodiscard]] bool sameElements(const Layout& a, const Layout& b);

/// Drops unit axes and joins neighbours that are contiguous in all of the layouts, which have
/// one shape. At least one axis remains.
void coalesce(std::span<Layout> layouts);

/// Reorders and joins the axes of layouts that have one shape, so that the first walks its
/// positions in rising order, in rows that are as long as they can be.
void straighten(std::span<Layout> layouts);

/// Walks layouts of one shape together, in row-major order, a row at a time:
/// `visit(offsets, strides, length)`, with one offset and one stride for each layout.
template <size_t N, typename Visit> void forEachRow(std::array<Layout, N> layouts, const Visit& visit) {
  if (layouts[0].elements() == 0) {
    return;
  }
  coalesce(layouts);
  const Shape& shape = layouts[0].shape;
  std::array<int64_t, N> offsets{};
  std::array<int64_t, N> strides{};
  for (size_t k = 0; k < N; ++k) {
    offsets[k] = layouts[k].offset;
    strides[k] = layouts[k].strides.back();
  }
  Ints index(shape.size() - 1);
  for (bool more = true; more;) {
    visit(std::as_const(offsets), std::as_const(strides), shape.back());
    more = false;
    for (size_t axis = index.size(); !more && axis-- > 0;) {
      more = ++index[axis] < shape[axis];
      const int64_t move = more ? 1 : 1 - shape[axis];
      index[axis] = more ? index[axis] : 0;
      for (size_t k = 0; k < N; ++k) {
        offsets[k] += move * layouts[k].strides[axis];
      }
    }
  }
}

/// Copies elements of `width` bytes between two layouts of one shape. They must not overlap.
void copyElements(const std::byte* from, const Layout& fromLayout, std::byte* to, const Layout& toLayout,
                  size_t width);

} // namespace graphspec
