#include "engine/runtime/kernels/epilogue.hpp"

#include <cmath>

namespace graphspec::runtime {
namespace {

bool overwritesAll(const Instruction& next, const View& result) {
  const View& output = next.outputs[0];
  if (!next.op->inPlace || output.buffer != result.buffer || output.elements() != result.elements()) {
    return false;
  }
  return coincide(output, result) ||
         output.reshaped(result.shape())
             .transform([&](const View& reshaped) { return coincide(reshaped, result); })
             .value_or(false);
}

} // namespace

bool isRowOf(const View& view, int64_t columns) {
  return !view.shape().empty() && view.shape().back() == columns && view.elements() == columns;
}

View takeBias(StepBuilder& steps, const View& result) {
  const Instruction* add = steps.following();
  if (add == nullptr || !add->is("Add") || !overwritesAll(*add, result)) {
    return {};
  }
  const View& row = add->inputs[1 - *add->op->inPlace];
  if (!isRowOf(row, result.shape().back()) || mayOverlap(row, result)) {
    return {};
  }
  steps.advance();
  return row;
}

std::optional<simd::Bounds> takeBounds(StepBuilder& steps, const View& result) {
  const Instruction* next = steps.following();
  if (next == nullptr || !(next->is("Relu") || next->is("Clip")) || !overwritesAll(*next, result) ||
      next->op->inPlace != 0) {
    return std::nullopt;
  }
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto bound = [&](size_t index, float absent) {
    return next->hasInput(index)
               ? static_cast<float>(steps.constantValue(next->inputs[index]).value_or(std::nan("")))
               : absent;
  };
  const simd::Bounds bounds{.low = bound(1, next->is("Relu") ? 0 : -infinity), .high = bound(2, infinity)};
  if (std::isnan(bounds.low) || std::isnan(bounds.high)) {
    return std::nullopt;
  }
  steps.advance();
  return bounds;
}

} // namespace graphspec::runtime
