#include "engine/ops/defined_results.hpp"

#include "engine/ir/op_def.hpp"
#include "engine/tensor/narrow.hpp"

#include <cmath>
#include <ranges>

namespace graphspec::ops {
namespace {

/// Whether each element, truncated toward zero, is a value of the integer type `dtype`.
bool truncatesIntoRange(const Array& array, DType dtype) {
  const auto [min, max] = integerRange(dtype);
  return std::ranges::all_of(array.toDoubles(),
                             [&](double value) { return std::trunc(value) >= min && value < max + 1; });
}

} // namespace

bool hasNoIntegerOverflow(const KernelContext& call) {
  const DType dtype = call.output().dtype();
  if (!isInteger(dtype)) {
    return true;
  }
  const auto widen = [](const Array& input) { return input ? input.cast(DType::Double) : input; };
  const auto inputs = call.inputs() | std::views::transform(widen) | std::ranges::to<std::vector>();
  const Array result = Array::allocate({.dtype = DType::Double, .shape = call.output().shape()});
  runKernel({call, inputs, {&result, 1}, call.batch()});
  return truncatesIntoRange(result, dtype);
}

bool hasNoOverflowInSum(const KernelContext& call) {
  if (!isInteger(call.output().dtype()) || call.output().elements() == 0) {
    return true;
  }
  const int64_t termCount = call.input(0).elements() / call.output().elements();
  const double limit = integerRange(call.output().dtype()).second;
  return std::ranges::all_of(call.input(0).toDoubles(), [&](double value) {
    return std::abs(value) * static_cast<double>(termCount) <= limit;
  });
}

bool hasNoOverflowInSquares(const KernelContext& call) {
  // A centred element is at most twice as large, and 256 squared overflows.
  return call.input(0).dtype() != DType::Float16 ||
         std::ranges::all_of(call.input(0).toDoubles(), [](double value) { return std::abs(value) < 128; });
}

bool hasFloatResult(const KernelContext& call) { return isFloat(call.output().dtype()); }

bool isCastInRange(const KernelContext& call) {
  const DType target = call.output().dtype();
  return !isFloat(nativeType(call.input(0).dtype())) || !isInteger(nativeType(target)) ||
         truncatesIntoRange(call.input(0), target);
}

bool isShiftInRange(const KernelContext& call) {
  const auto width = static_cast<double>(bitWidth(call.output().dtype()));
  return std::ranges::all_of(call.input(1).toDoubles(),
                             [&](double bits) { return bits >= 0 && bits < width; });
}

bool hasNonzeroScale(const KernelContext& call) {
  return !std::ranges::contains(call.input(1).toDoubles(), 0.0);
}

} // namespace graphspec::ops
