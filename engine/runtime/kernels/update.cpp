#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/generic.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/simd/updates.hpp"
#include "engine/runtime/threads.hpp"

#include <cmath>

namespace graphspec::runtime {
namespace {

/// The inputs are the state, which the outputs overwrite, the gradient, and an optional factor.
template <typename Settings>
bool emitWith(StepBuilder& steps, const Instruction& update,
              void (*kernel)(const Settings&, simd::UpdateRun)) {
  const size_t states = update.outputs.size();
  const View factor = update.inputOrNone(states + 1);
  if ((factor && factor.dtype != DType::Double) ||
      !std::ranges::all_of(update.outputs, &Layout::isContiguous, &View::layout)) {
    return false;
  }
  const bool countsSkips = ops::hasSkippedUpdateCount(update.type(), states);
  enum Operand : uint8_t { Gradient, Factor, SkippedUpdates, State };
  std::vector<View> operands{dense(steps, update.inputs[states]), factor,
                             countsSkips ? update.outputs.back() : View{}};
  operands.append_range(std::span(update.outputs).first(countsSkips ? states - 1 : states));
  steps.emit(operands, [kernel, op = update.op, count = operands[State].elements()](const Call& call) {
    const double scale = call.at(Factor) == nullptr ? 1 : *call.at<double>(Factor);
    uint64_t batch = call.batch;
    if (auto* skippedUpdates = call.at<double>(SkippedUpdates)) {
      batch = ops::subtractSkippedBatches(op->attributes, batch, *skippedUpdates);
      *skippedUpdates += scale < 0 ? 1 : 0;
    }
    if (scale < 0) {
      return;
    }
    const Settings settings = Settings::of(op->attributes, batch);
    parallelFor(count, 1, [&](int64_t begin, int64_t end) {
      simd::UpdateRun run{
          .length = end - begin, .gradient = call.at(Gradient) + begin, .factor = static_cast<float>(scale)};
      for (size_t index = State; index < call.operands.size(); ++index) {
        run.state[index - State] = call.at(index) + begin;
      }
      kernel(settings, run);
    });
  });
  return true;
}

} // namespace

bool emitUpdate(StepBuilder& steps, const Instruction& instruction) {
  const simd::UpdateKernels& kernels = simd::updateKernels();
  return instruction.is("SgdUpdate")    ? emitWith(steps, instruction, kernels.sgd)
         : instruction.is("AdamUpdate") ? emitWith(steps, instruction, kernels.adam)
                                        : emitWith(steps, instruction, kernels.accumulate);
}

bool emitGradientFactor(StepBuilder& steps, const Instruction& instruction) {
  // Only the joint norm matters, so the generic kernel can take each gradient's norm in its place.
  Instruction onNorms = instruction;
  for (View& gradient : onNorms.inputs) {
    if (gradient.dtype == DType::Float) {
      const View norm = steps.scratch(Layout(), DType::Double);
      steps.emit({dense(steps, gradient), norm},
                 [count = gradient.elements(), squares = simd::rowKernels().sumOfSquares](const Call& call) {
                   double total = squares(call.at(0), count);
                   if (std::isinf(total)) {
                     // The square of a finite float can overflow only in float.
                     total = std::ranges::fold_left(std::span(call.at(0), static_cast<size_t>(count)), 0.0,
                                                    [](double sum, double x) { return sum + x * x; });
                   }
                   *call.at<double>(1) = std::sqrt(total);
                 });
      gradient = norm;
    }
  }
  emitGeneric(steps, onNorms);
  return true;
}

} // namespace graphspec::runtime
