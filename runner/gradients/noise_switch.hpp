#pragma once

#include "engine/tensor/dice.hpp"
#include "runner/reference/rounding_noise.hpp"

namespace graphspec::runner {

/// The interceptor of a program that runs both with and without rounding noise.
class NoiseSwitch final : public OpInterceptor {
public:
  /// Sees each finished op of a run without noise.
  std::function<void(const KernelContext&)> observer;

  /// Selects the noise of the following runs, or none.
  void selectNoise(std::optional<uint64_t> runIndex);

  void beforeOp(const OpContext& op, std::span<Array> operands) override;
  void afterOp(const KernelContext& call, std::span<Array> results) override;

private:
  std::unique_ptr<RoundingNoise> noise_;
  Dice rng_{0};
};

} // namespace graphspec::runner
