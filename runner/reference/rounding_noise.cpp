#include "runner/reference/rounding_noise.hpp"

#include "engine/ir/op_def.hpp"
#include "runner/reference/float_format.hpp"
#include "runner/reference/perturbation.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// Ops that run subgraphs only pass values on. The ops inside those subgraphs round.
bool isExactOp(const OpDef& def) {
  return def.rounding == Rounding::Exact || def.isView() || def.takesAnyValue || def.deferral || def.random;
}

bool isHalfPrecision(DType dtype) { return byteWidth(dtype) == 2; }

/// Engines compute 16-bit types in float32, and round each result once.
double getComputeEpsilon(DType dtype) {
  return getFloatFormat(isHalfPrecision(dtype) ? DType::Float : dtype).epsilon;
}

/// Library functions in float32 are off by a few ulps, and a rounded 16-bit result by half an ulp.
double getRelativeError(DType dtype, double accumulationUlps) {
  return (isHalfPrecision(dtype) ? 0.75 : 2) * getFloatFormat(dtype).epsilon +
         accumulationUlps * getComputeEpsilon(dtype);
}

/// The error of a value near 1 that a decomposition of the op subtracts from.
double getCancellationError(DType dtype) {
  return (isHalfPrecision(dtype) ? 0.25 : 2) * getFloatFormat(dtype).epsilon;
}

/// Estimates the number of terms in each sum of an op that is not elementwise.
double estimateTermCount(const OpContext& op, std::span<const Array> operands) {
  const Shape& shape = operands[0].shape();
  const auto firstSize = static_cast<double>(operands[0].elements());
  const auto resultSize = static_cast<double>(std::max<int64_t>(op.outputType().elements(), 1));
  double termCount = std::max(firstSize / resultSize, shape.empty() ? 1.0 : std::ranges::max(shape));
  if (operands.size() > 1 && isFloatTensor(operands[1])) {
    // For a matrix product, this is the length of the shared axis.
    termCount =
        std::max(termCount, std::sqrt(firstSize * static_cast<double>(operands[1].elements()) / resultSize));
    if (shape.size() >= 4 && shape == op.outputShape()) {
      termCount = std::max(termCount, static_cast<double>(shape.back() * shape[shape.size() - 2]));
    }
  }
  return termCount;
}

/// The errors of a sum grow as the square root of its length, but linearly if they come from equal terms.
double estimateAccumulationUlps(const OpContext& op, std::span<const Array> operands) {
  const OpDef& def = *op.op().def;
  if (def.elementwise || def.updatesState || operands.empty() || !isFloatTensor(operands[0]) ||
      operands[0].elements() == 0) {
    return 0;
  }
  const double termCount = estimateTermCount(op, operands);
  const bool hasEqualTerms = std::ranges::any_of(operands | std::views::take(2), [&](const Array& operand) {
    return isFloatTensor(operand) && 4 * static_cast<double>(countRepeats(operand)) >= termCount;
  });
  return std::max(0.2 * std::sqrt(termCount), hasEqualTerms ? termCount / 32 : 0);
}

bool isExactOperand(const OpContext& op, std::span<const Array> operands, size_t index) {
  const OpDef& def = *op.op().def;
  const Array& operand = operands[index];
  // An update reads its state as it was stored, and a small change to a weight must not vanish in the noise.
  if (def.updatesState && index < op.outputCount()) {
    return true;
  }
  // A quantizer's ties are exact if its scale is.
  const bool quantizes = !isFloat(op.outputType().dtype) && operands.size() > 1;
  if (index == 0) {
    return quantizes;
  }
  // A noisy exponent would turn the powers of negative numbers into NaN.
  if (operand.elements() == 1) {
    int exponent = 0;
    const double value = operand.toDoubles()[0];
    return (value == std::floor(value) && !quantizes) || std::frexp(value, &exponent) == 0.5;
  }
  // Each product with a large weight already has the noise of its other factor.
  return !def.elementwise && op.graph()[op.op().inputs[index]].value && isFloatTensor(operands[0]) &&
         operand.elements() > op.outputType().elements();
}

/// Whether an exact op converts to a narrower type. An engine may keep the wider value instead, unless the
/// model only converts it back, which asks for the rounding.
bool isOptionalNarrowing(const KernelContext& call) {
  const Graph& graph = call.graph();
  const auto getWidth = [&](TensorId id) { return byteWidth(graph[id].type.dtype); };
  const auto widens = [&](OpId reader) {
    const Op& op = graph[reader];
    return op.def->elementwise && op.inputs.size() == 1 && getWidth(op.outputs[0]) > getWidth(op.inputs[0]);
  };
  return call.op().def->elementwise && isFloatTensor(call.input(0)) &&
         byteWidth(call.output().dtype()) < byteWidth(call.input(0).dtype()) &&
         (call.op().section != Section::Forward ||
          !std::ranges::all_of(graph[call.op().outputs[0]].readers, widens));
}

/// Returns the root mean square of the finite elements of each channel of an image.
std::vector<double> computeChannelMagnitudes(const Array& image, size_t channelSize) {
  std::vector<double> values = image.toDoubles();
  for (const auto channel : values | std::views::chunk(channelSize)) {
    double sum = 0;
    for (const double value : channel) {
      sum += std::isfinite(value) ? value * value : 0;
    }
    std::ranges::fill(channel, std::sqrt(sum / static_cast<double>(channelSize)));
  }
  return values;
}

/// Returns the absolute error of each element of `result`, or nothing if the op's errors are relative.
std::vector<double> computeAbsoluteErrors(const KernelContext& call, const Array& result,
                                          double accumulationUlps) {
  const Rounding rounding = call.op().def->rounding;
  const auto size = static_cast<size_t>(result.elements());
  std::vector<double> magnitudes;
  double unitError = getCancellationError(result.dtype());
  if (rounding == Rounding::Absolute) {
    magnitudes.assign(size, 1);
  } else if (rounding == Rounding::Gated || rounding == Rounding::Shifted) {
    const Array& operand = call.input(0);
    magnitudes = operand.elements() == result.elements() ? operand.toDoubles()
                                                         : std::vector(size, findMaxMagnitude(operand));
    for (double& magnitude : magnitudes) {
      magnitude =
          (std::isfinite(magnitude) ? std::abs(magnitude) : 0) + (rounding == Rounding::Shifted ? 1 : 0);
    }
  } else if (rounding == Rounding::Tiled || rounding == Rounding::Interpolated) {
    const std::span<const int64_t> shape = result.shape();
    const auto channelShape = shape.subspan(shape.size() > 2 ? 2 : 0);
    magnitudes = computeChannelMagnitudes(result, elementCount(channelShape));
    const auto longestAxis =
        static_cast<double>(std::ranges::fold_left(channelShape, int64_t{1}, std::ranges::max));
    unitError = getComputeEpsilon(result.dtype()) *
                (4 + (rounding == Rounding::Tiled ? accumulationUlps : longestAxis));
  }
  for (double& magnitude : magnitudes) {
    magnitude *= unitError;
  }
  return magnitudes;
}

} // namespace

RoundingNoise::RoundingNoise(uint64_t runIndex, bool replacesAllNonFinite, int64_t maxCost)
    : RunMonitor({.maxCost = maxCost}), runIndex_(runIndex), replacesAllNonFinite_(replacesAllNonFinite),
      rng_(runIndex, "rounding noise") {}

void RoundingNoise::beforeOp(const OpContext& op, std::span<Array> operands) {
  RunMonitor::beforeOp(op, operands);
  perturbsCurrentOp_ = !isPartialRun(runIndex_) || rng_.chance(runIndex_ % 4 < 2 ? 0.5 : 0.25);
  if (!perturbsCurrentOp_ || isExactOp(*op.op().def) || op.outputCount() == 0) {
    return;
  }
  accumulationUlps_ = estimateAccumulationUlps(op, operands);
  for (size_t index = 0; index < operands.size(); ++index) {
    if (Array& operand = operands[index]; isFloatTensor(operand) && !isExactOperand(op, operands, index)) {
      // A fused op holds a scalar constant, such as an epsilon, in a float attribute.
      const bool mayBecomeAttribute = operand.dtype() == DType::Double && operand.elements() == 1 &&
                                      op.graph()[op.op().inputs[index]].value;
      const DType precision = mayBecomeAttribute ? DType::Float : operand.dtype();
      operand = perturb(operand, {.relative = getRelativeError(precision, accumulationUlps_)}, rng_);
    }
  }
}

Array RoundingNoise::perturbResult(const KernelContext& call, const Array& result) {
  const bool isExact = isExactOp(*call.op().def);
  if (!perturbsCurrentOp_ || (isExact && !isOptionalNarrowing(call))) {
    return result;
  }
  const double accumulationUlps = isExact ? 0 : accumulationUlps_;
  const std::vector<double> absoluteErrors = computeAbsoluteErrors(call, result, accumulationUlps);
  // A zero is exact if an operand has zeros too. Otherwise it may be a result that underflowed.
  return perturb(result,
                 {.relative = getRelativeError(result.dtype(), accumulationUlps),
                  .absolute = absoluteErrors,
                  .underflow = getFloatFormat(result.dtype()).underflowError,
                  .zerosMayUnderflow = hasZero(result) && std::ranges::none_of(call.inputs(), hasZero)},
                 rng_);
}

Array RoundingNoise::perturbUpdate(const Array& state, const Array& result) {
  // Only the change is computed, so the error is relative to it and not to the state.
  std::vector<double> errors = result.toDoubles();
  for (auto [error, before] : std::views::zip(errors, state.toDoubles())) {
    const double change = std::abs(error - before);
    // A counter changes by exactly 1.
    error = std::isfinite(change) && change != 1 ? 2 * getComputeEpsilon(result.dtype()) * change : 0;
  }
  return perturb(result, {.absolute = errors}, rng_);
}

Array RoundingNoise::replaceOverflows(const KernelContext& call, const Array& result) {
  // A non-finite operand is passed on by the rules of IEEE 754, and an op without operands states its value.
  if (!hasNonFinite(result) || std::ranges::none_of(call.inputs(), isFloatTensor) ||
      std::ranges::any_of(call.inputs(), hasNonFinite) || call.op().def->isView()) {
    return result;
  }
  // With a zero operand, an infinity may be the exact result of a division or a logarithm.
  const bool mayBePole = call.op().def->elementwise && std::ranges::any_of(call.inputs(), hasZero);
  const Array replaced = result.clone();
  visitFloats(replaced, [&]<typename T>(std::span<T> elements) {
    for (T& element : elements) {
      const auto value = static_cast<double>(element);
      if (replacesAllNonFinite_ ? !std::isfinite(value) : std::isinf(value) && !mayBePole) {
        // A NaN reaches every arithmetic result that depends on it, and a number reaches the other results.
        element = static_cast<T>(runIndex_ % 2 == 0 ? std::numeric_limits<double>::quiet_NaN()
                                                    : 1000 * std::pow(2 * rng_.unit() - 1, 5));
      }
    }
  });
  return replaced;
}

void RoundingNoise::afterOp(const KernelContext& call, std::span<Array> results) {
  RunMonitor::afterOp(call, results);
  const OpDef& def = *call.op().def;
  for (auto [index, result] : std::views::enumerate(results)) {
    if (isFloatTensor(result) && result.elements() > 0 && !def.takesAnyValue && !def.deferral) {
      result = replaceOverflows(call, def.updatesState ? perturbUpdate(call.input(index), result)
                                                       : perturbResult(call, result));
    }
  }
}

} // namespace graphspec::runner
