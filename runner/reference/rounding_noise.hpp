#pragma once

#include "engine/tensor/dice.hpp"
#include "runner/reference/run_monitor.hpp"

namespace graphspec::runner {

/// Monte Carlo arithmetic: adds random errors to the operands and results of each op that rounds, as large as
/// those of a correct implementation. How far a result of the run moves then estimates its rounding error.
///
/// It also replaces each value that overflowed with an arbitrary one, so that whatever depends on it moves
/// too.
class RoundingNoise final : public RunMonitor {
public:
  /// Each `runIndex` gives other errors. If `replacesAllNonFinite` is set, a NaN or an infinity from operands
  /// outside an op's domain counts as an overflow too.
  RoundingNoise(uint64_t runIndex, bool replacesAllNonFinite, int64_t maxCost);

  /// Whether only a random subset of the ops gets noise. An engine that differs from the reference in one op
  /// has the reference's own near-ties there, which noise in every earlier op would move.
  [[nodiscard]] static bool isPartialRun(uint64_t runIndex) { return runIndex >= 32; }

  void beforeOp(const OpContext& op, std::span<Array> operands) override;
  void afterOp(const KernelContext& call, std::span<Array> results) override;

private:
  [[nodiscard]] Array perturbResult(const KernelContext& call, const Array& result);
  [[nodiscard]] Array perturbUpdate(const Array& state, const Array& result);
  [[nodiscard]] Array replaceOverflows(const KernelContext& call, const Array& result);

  uint64_t runIndex_;
  bool replacesAllNonFinite_;
  Dice rng_;
  bool perturbsCurrentOp_ = true;
  /// The error from accumulating the current op's sums, in float32 ulps.
  double accumulationUlps_ = 0;
};

} // namespace graphspec::runner
