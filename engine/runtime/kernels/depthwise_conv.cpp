#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/epilogue.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/kernels/windows.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/simd/tile_moves.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {

bool emitDepthwiseConv(StepBuilder& steps, const Instruction& instruction) {
  // From here on, the code that oneDNN generates for the shape is worth its making.
  constexpr int64_t mostWork = 1 << 18;
  const ops::Window window = ops::windowOf({steps.graph(), *instruction.op});
  const View& x = instruction.inputs[0];
  const View& weights = instruction.inputs[1];
  const View& y = instruction.outputs[0];
  const int64_t channels = x.shape()[1];
  const int64_t taps = elementCount(window.kernel);
  const auto* data = reinterpret_cast<const float*>(steps.constantData(weights));
  if (window.rank() > 2 || instruction.attributes().integer("group") != channels ||
      y.shape()[1] != channels || data == nullptr || !weights.layout.isContiguous() ||
      y.elements() > mostWork / taps) {
    return false;
  }
  const Array byTap = Array::allocate({.shape = {taps, channels}});
  simd::tileMoves().copy({taps, channels}, data, {1, taps}, byTap.span<float>().data(), {channels, 1});
  const simd::Strides tapStrides{window.kernel.back() * channels, channels};
  Windows windows(window, channels);
  const int64_t rows = x.shape()[0] * windows.rowsEachImage();

  enum Operand : uint8_t { X, Weights, Bias, Y };
  StagedOutputs outputs(steps);
  const std::array operands{image(steps, x), steps.constant(byTap), dense(steps, instruction.inputOrNone(2)),
                            outputs.image(y)};
  steps.emit(operands,
             [=, windows = std::move(windows), rowCost = y.elements() / rows, bounds = takeBounds(steps, y),
              windowSum = simd::rowKernels().windowSum](const Call& call) {
               parallelFor(rows, rowCost, [&](int64_t begin, int64_t end) {
                 windows.forEachIn(begin, end, [&](const Windows::Place& at) {
                   const float* first =
                       call.at(Weights) + at.skipped.rows * tapStrides.row + at.skipped.columns * channels;
                   windowSum(at.taps, at.strides, call.at(X) + at.input,
                             {first, tapStrides, call.at(Bias), bounds}, call.at(Y) + at.output, channels);
                 });
               });
             });
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
