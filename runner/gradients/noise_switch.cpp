#include "runner/gradients/noise_switch.hpp"

#include "runner/reference/float_format.hpp"
#include "runner/reference/perturbation.hpp"

namespace graphspec::runner {

void NoiseSwitch::selectNoise(std::optional<uint64_t> runIndex) {
  noise_.reset();
  if (runIndex) {
    noise_ = std::make_unique<RoundingNoise>(*runIndex, /*replacesAllNonFinite=*/false,
                                             std::numeric_limits<int64_t>::max());
    rng_ = Dice(*runIndex);
  }
}

void NoiseSwitch::beforeOp(const OpContext& op, std::span<Array> operands) {
  if (!noise_) {
    return;
  }
  noise_->beforeOp(op, operands);
  // Every narrowing Cast rounds relative to the model in double precision, even one that all engines must
  // keep.
  if ((op.op().is("Cast") || op.op().is("CastLike")) && isFloatTensor(operands[0]) &&
      isFloat(op.outputType().dtype) && byteWidth(op.outputType().dtype) < byteWidth(operands[0].dtype())) {
    const FloatFormat format = getFloatFormat(op.outputType().dtype);
    operands[0] =
        perturb(operands[0], {.relative = format.epsilon, .underflow = format.underflowError}, rng_);
  }
}

void NoiseSwitch::afterOp(const KernelContext& call, std::span<Array> results) {
  if (noise_) {
    noise_->afterOp(call, results);
  } else if (observer) {
    observer(call);
  }
}

} // namespace graphspec::runner
