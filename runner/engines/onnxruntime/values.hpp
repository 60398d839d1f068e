#pragma once

#include "engine/tensor/array.hpp"
#include "runner/engines/onnxruntime/library.hpp"

namespace graphspec::runner::ort {

/// Throws `Error` if the loaded library cannot create a tensor of `dtype`.
void checkElementType(DType dtype);

/// May share the array's elements.
[[nodiscard]] Ort::Value toValue(const Array& array);
/// `dtype` is that of an empty sequence, which the value cannot tell.
[[nodiscard]] Array toArray(Ort::Value value, DType dtype);

} // namespace graphspec::runner::ort
