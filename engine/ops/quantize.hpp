#pragma once

#include "engine/ops/element_types.hpp"

// What the quantised ops share. Scales and zero points broadcast to the tensor that they describe.
namespace graphspec::ops {

/// The zero point, if it is present, has the element type of the data.
void requireZeroPointType(const OpContext& op, size_t data, size_t zeroPoint);

/// `quantized - zeroPoint` as `dtype`. There may be no zero point.
[[nodiscard]] Array centered(const Array& quantized, const Array& zeroPoint, DType dtype);
/// Stores `steps + zeroPoint`, rounded and saturated. There may be no zero point.
void storeQuantized(const Array& steps, const Array& zeroPoint, const Array& quantized, bool saturate = true);

/// The quantisation to uint8 that covers a range of values and 0.
struct ByteScale {
  float scale;
  uint8_t zeroPoint;
};
[[nodiscard]] ByteScale scaleToCover(float least, float greatest);

} // namespace graphspec::ops
