#include "engine/ops/quantize.hpp"

#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/quantized.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {
namespace {

/// Input 0 and output 0 without gaps and in one order, so that each is one long row.
std::pair<View, View> inOneOrder(StepBuilder& steps, const Instruction& instruction, StagedOutputs& staged) {
  const View& output = instruction.outputs[0];
  const Layout layout = packed(output.shape(), memoryOrder(output.layout));
  return {arranged(steps, instruction.inputs[0], layout), staged.arranged(output, layout)};
}

template <typename From, typename To>
void convertRow(void (*convert)(std::span<const From>, float, simd::ByteCode, To*), const Call& call,
                int64_t length, DType bytes) {
  const simd::ByteCode code = byteCode(bytes, call.at<uint8_t>(3));
  parallelFor(length, 1, [&](int64_t begin, int64_t end) {
    convert({call.at<From>(0) + begin, call.at<From>(0) + end}, *call.at(2), code, call.at<To>(1) + begin);
  });
}

} // namespace

bool emitQuantize(StepBuilder& steps, const Instruction& instruction) {
  const bool quantizes = instruction.is("QuantizeLinear");
  const DType real = (quantizes ? instruction.inputs : instruction.outputs)[0].dtype;
  const DType bytes = (quantizes ? instruction.outputs : instruction.inputs)[0].dtype;
  const View& scale = instruction.inputs[1];
  if (real != DType::Float || !isByte(bytes) || scale.dtype != DType::Float || scale.elements() != 1 ||
      (quantizes && instruction.attributes().integer("precision") != 0)) {
    return false;
  }
  StagedOutputs staged(steps);
  const auto [x, y] = inOneOrder(steps, instruction, staged);
  steps.emit({x, y, scale, instruction.inputOrNone(2)}, [=, length = x.elements()](const Call& call) {
    if (quantizes) {
      convertRow(simd::byteKernels().quantize, call, length, bytes);
    } else {
      convertRow(simd::byteKernels().dequantize, call, length, bytes);
    }
  });
  staged.copyOut();
  return true;
}

bool emitDynamicQuantize(StepBuilder& steps, const Instruction& instruction) {
  StagedOutputs staged(steps);
  const auto [x, y] = inOneOrder(steps, instruction, staged);
  steps.emit({x, y, instruction.outputs[1], instruction.outputs[2]},
             [length = x.elements()](const Call& call) {
               const auto [least, greatest] = simd::byteKernels().range({call.at(0), call.at(0) + length});
               const ops::ByteScale covering = ops::scaleToCover(least, greatest);
               *call.at(2) = covering.scale;
               *call.at<uint8_t>(3) = covering.zeroPoint;
               convertRow(simd::byteKernels().quantize, call, length, DType::UInt8);
             });
  staged.copyOut();
  return true;
}

} // namespace graphspec::runtime
