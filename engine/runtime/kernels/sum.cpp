#include "engine/runtime/kernels/sum.hpp"

#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/simd/rows.hpp"
#include "engine/runtime/threads.hpp"

namespace graphspec::runtime {
namespace {

/// The input's shape with 1 along the axes that are reduced.
Shape keptShape(const Instruction& instruction) {
  Shape shape = instruction.inputs[0].shape();
  if (instruction.is("GlobalAveragePool")) {
    return instruction.outputs[0].shape();
  }
  const Ints axes = instruction.attributes().intsOr("axes", {});
  if (axes.empty() && !instruction.attributes().flag("noop_with_empty_axes")) {
    std::ranges::fill(shape, 1);
  }
  for (const int64_t axis : axes) {
    shape[resolveAxis(axis, shape.size())] = 1;
  }
  return shape;
}

void emitExtremes(StepBuilder& steps, const Summation& split, const View& input, const View& output,
                  simd::Extremes extremes) {
  steps.emit({input, output}, [split, extremes](const Call& call) {
    parallelForEach(split.outer, split.length * split.inner, [&](int64_t outer) {
      extremes({split.length, split.inner}, call.at(0) + outer * split.length * split.inner,
               call.at(1) + outer * split.inner);
    });
  });
}

} // namespace

void emitColumnSums(StepBuilder& steps, const Summation& sum, const View& input, const View& output) {
  steps.emit({input, output}, [sum, addRows = simd::rowKernels().sumColumns](const Call& call) {
    constexpr int64_t width = 512;
    const int64_t blocks = simd::divideUp(sum.inner, width);
    parallelFor(sum.outer * blocks, sum.length * sum.inner / blocks, [&](int64_t begin, int64_t end) {
      std::array<double, width> totals;
      for (int64_t item = begin; item < end; ++item) {
        const int64_t outer = item / blocks;
        const int64_t first = item % blocks * width;
        const int64_t columns = std::min(sum.inner - first, +width);
        std::fill_n(totals.begin(), simd::wholeVectors(columns), 0.0);
        addRows({sum.length, columns}, sum.inner, call.at(0) + outer * sum.length * sum.inner + first,
                totals.data());
        std::transform(totals.begin(), totals.begin() + columns, call.at(1) + outer * sum.inner + first,
                       [&](double total) { return static_cast<float>(total / sum.divisor); });
      }
    });
  });
}

bool emitReduction(StepBuilder& steps, const Instruction& instruction) {
  const View& x = instruction.inputs[0];
  const Shape kept = keptShape(instruction);
  const auto isKept = [&](int64_t axis) { return kept[axis] == x.shape()[axis]; };
  const bool squares = instruction.is("ReduceSumSquare");

  // The input stays as it lies if the reduced axes are neighbours there.
  Ints order = memoryOrder(x.layout);
  auto pastReduced = std::find_if(std::ranges::find_if_not(order, isKept), order.end(), isKept);
  if (squares || !std::all_of(pastReduced, order.end(), isKept)) {
    std::ranges::stable_partition(order, isKept);
    pastReduced = order.end();
  }
  Summation sum{.length = x.elements() / elementCount(kept)};
  std::for_each(pastReduced, order.end(), [&](int64_t axis) { sum.inner *= kept[axis]; });
  sum.outer = elementCount(kept) / sum.inner;
  sum.divisor = squares || instruction.is("ReduceSum") ? 1 : static_cast<double>(sum.length);

  StagedOutputs outputs(steps);
  const View input = arranged(steps, x, packed(x.shape(), order));
  const View output = outputs.arranged(*instruction.outputs[0].reshaped(kept), packed(kept, order));
  if (instruction.is("ReduceMax") || instruction.is("ReduceMin")) {
    const simd::RowKernels& rows = simd::rowKernels();
    emitExtremes(steps, sum, input, output, instruction.is("ReduceMax") ? rows.maxima : rows.minima);
  } else if (sum.inner > 1) {
    emitColumnSums(steps, sum, input, output);
  } else {
    const auto total = squares ? simd::rowKernels().sumOfSquares : simd::rowKernels().sum;
    steps.emit({input, output}, [sum, total](const Call& call) {
      parallelForEach(sum.outer, sum.length, [&](int64_t row) {
        call.at(1)[row] = static_cast<float>(total(call.at(0) + row * sum.length, sum.length) / sum.divisor);
      });
    });
  }
  outputs.copyOut();
  return true;
}

} // namespace graphspec::runtime
