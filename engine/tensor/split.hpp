#pragma once

#include "engine/tensor/array.hpp"

namespace graphspec {

/// The lengths of the parts that an axis is cut into, given a list of them or one size for all.
[[nodiscard]] Ints partLengths(const Array& split, int64_t length);

} // namespace graphspec
