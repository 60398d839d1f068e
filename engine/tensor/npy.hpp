#pragma once

#include "engine/tensor/array.hpp"

#include <string>
#include <string_view>

namespace graphspec {

/// Reads the bytes of a NumPy `.npy` file of any version, byte order and element order.
[[nodiscard]] Array decodeNpy(std::string_view bytes);
[[nodiscard]] Array loadNpy(const std::string& path);

/// NumPy has no bfloat16, so that type is written as float.
[[nodiscard]] std::string encodeNpy(const Array& array);

} // namespace graphspec
