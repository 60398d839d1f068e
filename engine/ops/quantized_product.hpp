#pragma once

#include "engine/ops/define.hpp"

namespace graphspec::ops {

/// Where a quantised product finds one of its two factors among its inputs.
struct QuantizedFactor {
  size_t data;
  size_t zeroPoint;
  /// Only in the QLinear ops.
  std::optional<size_t> scale;
};

/// Side 0 or 1 of MatMulInteger, QLinearMatMul, ConvInteger or QLinearConv.
[[nodiscard]] QuantizedFactor factorOf(const Op& op, size_t side);

/// The further inputs of the QLinear ops.
inline constexpr size_t resultScaleInput = 6;
inline constexpr size_t resultZeroPointInput = 7;
inline constexpr size_t quantizedBiasInput = 8;

} // namespace graphspec::ops
