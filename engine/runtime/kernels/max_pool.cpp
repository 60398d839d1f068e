// Max pooling over one or two axes. oneDNN's loses NaN and negative infinity.

#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/kernels/windows.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {
namespace {

std::optional<Windows> windowsOf(const StepBuilder& steps, const Instruction& instruction) {
  const ops::Window window = ops::windowOf({steps.graph(), *instruction.op});
  // The gradient numbers a window's taps with floats.
  constexpr int64_t mostTaps = 1 << 24;
  if (window.rank() > 2 || elementCount(window.kernel) > mostTaps) {
    return std::nullopt;
  }
  return Windows(window, instruction.inputs[0].shape()[1]);
}

} // namespace

bool emitMaxPool(StepBuilder& steps, const Instruction& instruction) {
  std::optional<Windows> found = windowsOf(steps, instruction);
  if (!found) {
    return false;
  }
  const View& x = instruction.inputs[0];
  const int64_t rows = x.shape()[0] * found->rowsEachImage();
  StagedOutputs outputs(steps);
  steps.emit({image(steps, x), outputs.image(instruction.outputs[0])},
             [windows = *std::move(found), rows, rowCost = x.elements() / rows,
              maximum = simd::rowKernels().windowMaximum](const Call& call) {
               parallelFor(rows, rowCost, [&](int64_t begin, int64_t end) {
                 windows.forEachIn(begin, end, [&](const Windows::Place& at) {
                   maximum(at.taps, at.strides, call.at(0) + at.input, call.at(1) + at.output,
                           windows.channels());
                 });
               });
             });
  outputs.copyOut();
  return true;
}

bool emitMaxPoolGrad(StepBuilder& steps, const Instruction& instruction) {
  std::optional<Windows> found = windowsOf(steps, instruction);
  if (!found) {
    return false;
  }
  const View& x = instruction.inputs[1];
  StagedOutputs outputs(steps);
  steps.emit({image(steps, instruction.inputs[0]), image(steps, x), outputs.image(instruction.outputs[0])},
             [windows = *std::move(found), images = x.shape()[0],
              addGradient = simd::rowKernels().windowMaximumGrad](const Call& call) {
               // Windows overlap, so threads share out whole images.
               parallelFor(images, windows.imageFloats(), [&](int64_t begin, int64_t end) {
                 float* dx = call.at(2);
                 std::fill(dx + begin * windows.imageFloats(), dx + end * windows.imageFloats(), 0.F);
                 windows.forEachIn(begin * windows.rowsEachImage(), end * windows.rowsEachImage(),
                                   [&](const Windows::Place& at) {
                                     addGradient(at.taps, at.strides, call.at(1) + at.input,
                                                 call.at(0) + at.output, dx + at.input, windows.channels());
                                   });
               });
             });
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
