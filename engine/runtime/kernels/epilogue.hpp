#pragma once

#include "engine/runtime/plan/steps.hpp"
#include "engine/runtime/simd/extent.hpp"

// What a kernel can do to its result before it stores it. Each function takes the next instruction
// if that changes all of `result` in place, in the way that it names.
namespace graphspec::runtime {

/// The row that an Add adds.
[[nodiscard]] View takeBias(StepBuilder& steps, const View& result);
/// Those of a Relu, or of a Clip to constants.
[[nodiscard]] std::optional<simd::Bounds> takeBounds(StepBuilder& steps, const View& result);

[[nodiscard]] bool isRowOf(const View& view, int64_t columns);

} // namespace graphspec::runtime
