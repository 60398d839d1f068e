#pragma once

#include "engine/tensor/array.hpp"

// Cutting and joining arrays whose shapes show only at run time.
namespace graphspec::ops {

/// A copy of the entries of `axis` that `indices` name, in that order. They are in range.
[[nodiscard]] Array takeAlong(const Array& array, size_t axis, std::span<const int64_t> indices);
/// A copy of `count` entries of `axis`, from `first` on.
[[nodiscard]] Array sliceAlong(const Array& array, size_t axis, int64_t first, int64_t count);
/// A copy of one entry, without the axis.
[[nodiscard]] Array entryAlong(const Array& array, size_t axis, int64_t index);

/// These take at least one tensor, and refuse tensors that do not fit together.
[[nodiscard]] Array concatenate(std::span<const Array> parts, int64_t axis);
/// Along a new axis.
[[nodiscard]] Array stack(std::span<const Array> parts, int64_t axis);

} // namespace graphspec::ops
