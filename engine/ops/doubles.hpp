#pragma once

#include "engine/ir/attributes.hpp"

namespace graphspec::ops {

/// For a kernel that computes in double whatever its types: the way back from `Array::toDoubles`.
inline void store(const Reals& values, const Array& output) {
  output.assign(Array::borrow({DType::Double, {std::ssize(values)}}, values.data()));
}

} // namespace graphspec::ops
