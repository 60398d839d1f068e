#pragma once

#include "engine/ops/define.hpp"

namespace graphspec::ops {

/// Says that the input's element type is wrong, and that it must be `wanted`.
[[noreturn]] void refuseInputType(const OpContext& op, size_t input, std::string_view wanted);
void requireOneOf(const OpContext& op, size_t input, std::initializer_list<DType> allowed);

/// The element types that an op takes as its first input, found by asking its `infer`. None if it
/// has no input.
[[nodiscard]] std::vector<DType> firstInputTypes(const OpRegistry& registry, const OpDef& def);

} // namespace graphspec::ops
