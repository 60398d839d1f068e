#include "engine/runtime/plan/view.hpp"

#include <numeric>

namespace graphspec::runtime {
namespace {

/// The lowest and highest offsets that the axes reach, ignoring strides that `period` divides.
std::pair<int64_t, int64_t> reach(const Layout& layout, int64_t period) {
  std::pair bounds{layout.offset, layout.offset};
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t stride = layout.strides[axis];
    if (stride % period != 0) {
      (stride < 0 ? bounds.first : bounds.second) += stride * (layout.shape[axis] - 1);
    }
  }
  return bounds;
}

/// Whether the offsets of the two layouts differ modulo `period`, as those of column blocks do.
bool disjointModulo(const Layout& a, const Layout& b, int64_t period) {
  const auto [lowA, highA] = reach(a, period);
  const auto [lowB, highB] = reach(b, period);
  const int64_t distance = ((lowB - lowA) % period + period) % period;
  return distance > highA - lowA && distance + (highB - lowB) < period;
}

} // namespace

View Buffers::add(Home home, DType dtype, Layout layout) {
  buffers_.push_back({.home = home, .bytes = layout.elements() * static_cast<int64_t>(byteWidth(dtype))});
  return {.buffer = static_cast<BufferId>(buffers_.size() - 1), .dtype = dtype, .layout = std::move(layout)};
}

View Buffers::add(Home home, Array value) {
  View view = add(home, value.dtype(), Layout::dense(value.shape()));
  buffers_.back().value = std::move(value);
  return view;
}

bool Buffers::isWhole(const View& view) const {
  return view.layout.isContiguous() &&
         view.elements() * static_cast<int64_t>(byteWidth(view.dtype)) == (*this)[view.buffer].bytes;
}

Ints memoryOrder(const Layout& layout) {
  Ints order(layout.shape.size());
  std::ranges::iota(order, int64_t{0});
  std::ranges::sort(order, {}, [&](int64_t axis) {
    const bool unit = layout.shape[axis] == 1;
    return std::tuple(!unit, unit ? 0 : -std::abs(layout.strides[axis]), axis);
  });
  return order;
}

Layout packed(const Shape& shape, std::span<const int64_t> order) {
  Layout layout{.shape = shape, .strides = Ints(shape.size())};
  int64_t stride = 1;
  for (size_t position = order.size(); position-- > 0;) {
    layout.strides[order[position]] = stride;
    stride *= shape[order[position]];
  }
  return layout;
}

Layout withInnermost(const Shape& shape, size_t axis) {
  Ints order(shape.size());
  std::ranges::iota(order, int64_t{0});
  const auto moved = order.begin() + static_cast<int64_t>(axis);
  std::rotate(moved, moved + 1, order.end());
  return packed(shape, order);
}

View perChannel(const View& vector, const View& image) {
  Shape shape(image.shape().size(), 1);
  shape[1] = image.shape()[1];
  shape[0] = vector.elements() / shape[1];
  return *vector.reshaped(shape);
}

bool repeats(const Layout& layout) {
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] == 0) {
      return true;
    }
  }
  return false;
}

bool coincide(const View& a, const View& b) {
  return a.buffer == b.buffer && sameElements(a.layout, b.layout);
}

bool mayOverlap(const View& a, const View& b) {
  if (a.buffer != b.buffer) {
    return false;
  }
  const auto separates = [&](int64_t period) {
    return period != 0 && disjointModulo(a.layout, b.layout, std::abs(period));
  };
  return !separates(2 * maxTensorBytes) && std::ranges::none_of(a.layout.strides, separates);
}

} // namespace graphspec::runtime
