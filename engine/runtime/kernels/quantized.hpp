#pragma once

#include "engine/runtime/plan/steps.hpp"
#include "engine/runtime/simd/bytes.hpp"

// Tuned kernels for int8 and uint8. Each takes an instruction with no empty operand, and either
// emits steps for it, or emits nothing and returns false.
namespace graphspec::runtime {

/// QuantizeLinear and DequantizeLinear with one scale.
bool emitQuantize(StepBuilder& steps, const Instruction& instruction);
bool emitDynamicQuantize(StepBuilder& steps, const Instruction& instruction);
/// MatMulInteger, QLinearMatMul, ConvInteger and QLinearConv.
bool emitQuantizedProduct(StepBuilder& steps, const Instruction& instruction);

[[nodiscard]] inline bool isByte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

/// A zero point that was left out is null.
[[nodiscard]] inline simd::ByteCode byteCode(DType dtype, const uint8_t* zeroPoint) {
  const uint8_t flip = dtype == DType::Int8 ? simd::topBit : 0;
  return {.zeroPoint = (zeroPoint == nullptr ? 0 : *zeroPoint) ^ flip, .flip = flip};
}

} // namespace graphspec::runtime
