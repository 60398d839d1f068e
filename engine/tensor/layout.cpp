#include "engine/tensor/layout.hpp"

#include <cstring>
#include <numeric>

namespace graphspec {
namespace {

template <size_t Width> void copyRows(const std::byte* from, std::byte* to, std::array<Layout, 2> layouts) {
  constexpr auto width = static_cast<int64_t>(Width);
  forEachRow(std::move(layouts), [=](const auto& at, const auto& step, int64_t length) {
    const std::byte* source = from + at[0] * width;
    std::byte* target = to + at[1] * width;
    if (step[0] == 1 && step[1] == 1) {
      std::memcpy(target, source, static_cast<size_t>(length * width));
      return;
    }
    const int64_t sourceStep = step[0] * width;
    const int64_t targetStep = step[1] * width;
    for (int64_t i = 0; i < length; ++i) {
      std::memcpy(target + i * targetStep, source + i * sourceStep, Width);
    }
  });
}

/// The row-major coordinates of a flat position.
Ints coordinates(int64_t position, const Shape& shape) {
  Ints result(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    result[axis] = position % shape[axis];
    position /= shape[axis];
  }
  result[0] = position;
  return result;
}

} // namespace

Layout Layout::dense(const Shape& shape) {
  Layout layout{.shape = shape, .strides = Ints(shape.size())};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = stride;
    stride *= shape[axis];
  }
  return layout;
}

bool Layout::isContiguous() const {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) {
      return elements() == 0;
    }
    expected *= shape[axis];
  }
  return true;
}

Layout Layout::permuted(std::span<const int64_t> permutation) const {
  Layout result = *this;
  for (size_t axis = 0; axis < permutation.size(); ++axis) {
    result.shape[axis] = shape[static_cast<size_t>(permutation[axis])];
    result.strides[axis] = strides[static_cast<size_t>(permutation[axis])];
  }
  return result;
}

Layout Layout::sliced(size_t axis, int64_t start, int64_t count, int64_t step) const {
  Layout result = *this;
  result.shape[axis] = count;
  result.offset += count > 0 ? start * strides[axis] : 0;
  result.strides[axis] *= count > 1 ? step : 1;
  return result;
}

Layout Layout::broadcastTo(const Shape& target) const {
  Layout result{.shape = target, .strides = Ints(target.size()), .offset = offset};
  const size_t lead = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    result.strides[lead + axis] = shape[axis] == 1 ? 0 : strides[axis];
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& target) const { return compose(dense(target)); }

std::optional<Layout> Layout::compose(const Layout& inner) const {
  Layout result = inner;
  if (inner.elements() == 0 || isContiguous()) {
    result.offset += offset;
    return result;
  }
  std::array joined{*this};
  coalesce(joined);
  const Layout& outer = joined[0];

  // A step along an inner axis moves the outer coordinates by a fixed amount. The result is
  // strided as long as no sum of such moves carries from one outer axis into the next.
  const Ints origin = coordinates(inner.offset, outer.shape);
  Ints lowest = origin;
  Ints highest = origin;
  for (size_t axis = 0; axis < inner.shape.size(); ++axis) {
    result.strides[axis] = 0;
    if (inner.shape[axis] == 1) {
      continue;
    }
    const Ints next = coordinates(inner.offset + inner.strides[axis], outer.shape);
    for (size_t k = 0; k < origin.size(); ++k) {
      const int64_t move = next[k] - origin[k];
      (move < 0 ? lowest : highest)[k] += move * (inner.shape[axis] - 1);
      result.strides[axis] += move * outer.strides[k];
    }
  }
  result.offset = outer.offset;
  for (size_t k = 0; k < origin.size(); ++k) {
    if (lowest[k] < 0 || highest[k] >= outer.shape[k]) {
      return std::nullopt;
    }
    result.offset += origin[k] * outer.strides[k];
  }
  return result;
}

bool sameStrides(const Layout& a, const Layout& b) {
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) {
      return false;
    }
  }
  return true;
}

bool sameElements(const Layout& a, const Layout& b) {
  return a.offset == b.offset && a.shape == b.shape && sameStrides(a, b);
}

void coalesce(std::span<Layout> layouts) {
  const size_t rank = layouts[0].shape.size();
  size_t kept = 0;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t length = layouts[0].shape[axis];
    if (length == 1) {
      continue;
    }
    const bool joins = kept > 0 && std::ranges::all_of(layouts, [&](const Layout& layout) {
                         return layout.strides[kept - 1] == layout.strides[axis] * length;
                       });
    kept += joins ? 0 : 1;
    for (Layout& layout : layouts) {
      layout.shape[kept - 1] = joins ? layout.shape[kept - 1] * length : length;
      layout.strides[kept - 1] = layout.strides[axis];
    }
  }
  for (Layout& layout : layouts) {
    layout.shape.resize(kept);
    layout.strides.resize(kept);
    if (kept == 0) {
      layout.shape.push_back(1);
      layout.strides.push_back(1);
    }
  }
}

void straighten(std::span<Layout> layouts) {
  coalesce(layouts);
  const Layout& guide = layouts[0];
  for (size_t axis = 0; axis < guide.shape.size(); ++axis) {
    if (guide.strides[axis] < 0) {
      for (Layout& layout : layouts) {
        layout = layout.sliced(axis, layout.shape[axis] - 1, layout.shape[axis], -1);
      }
    }
  }
  if (!std::ranges::is_sorted(guide.strides, std::greater{})) {
    Ints axes(guide.shape.size());
    std::ranges::iota(axes, 0);
    std::ranges::stable_sort(axes, std::greater{}, [&](int64_t axis) { return guide.strides[axis]; });
    for (Layout& layout : layouts) {
      layout = layout.permuted(axes);
    }
  }
  coalesce(layouts);
}

void copyElements(const std::byte* from, const Layout& fromLayout, std::byte* to, const Layout& toLayout,
                  size_t width) {
  const auto copy = width == 1   ? copyRows<1>
                    : width == 2 ? copyRows<2>
                    : width == 4 ? copyRows<4>
                                 : copyRows<8>;
  copy(from, to, {fromLayout, toLayout});
}

} // namespace graphspec
