#include "engine/runtime/simd/updates.hpp"

#include "engine/runtime/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/runtime/simd/updates.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "engine/runtime/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {
namespace {

V setting(double value) { return splat(static_cast<float>(value)); }

/// A decay of 0 hides even an infinite weight.
V decayed(V gradient, V weight, V decay) {
  return hn::IfThenElse(hn::Eq(decay, splat(0)), gradient, hn::MulAdd(decay, weight, gradient));
}

HWY_FLATTEN void sgd(const ops::SgdStep& step, UpdateRun run) {
  const V rate = setting(step.rate);
  const V decay = setting(step.decay);
  const V momentum = setting(step.momentum);
  const V share = setting(step.share);
  forEachChunk(run.length, [&](auto chunk) {
    const V weight = chunk.load(run.state[0]);
    V direction = decayed(splat(run.factor) * chunk.load(run.gradient), weight, decay);
    if (run.state[1] != nullptr) {
      const V velocity = hn::MulAdd(momentum, chunk.load(run.state[1]), share * direction);
      chunk.store(velocity, run.state[1]);
      direction = step.nesterov ? hn::MulAdd(momentum, velocity, direction) : velocity;
    }
    chunk.store(hn::NegMulAdd(rate, direction, weight), run.state[0]);
  });
}

HWY_FLATTEN void adam(const ops::AdamStep& step, UpdateRun run) {
  const V size = setting(step.size);
  const V boost = setting(1 / step.correction);
  const V shrink = setting(step.shrink);
  const V decay = setting(step.decay);
  const V meanShare = setting(step.meanShare);
  const V squareShare = setting(step.squareShare);
  const V beta2 = setting(step.beta2);
  const V eps = setting(step.eps);
  forEachChunk(run.length, [&](auto chunk) {
    const V weight = chunk.load(run.state[0]);
    const V gradient = decayed(splat(run.factor) * chunk.load(run.gradient), weight, decay);
    const V oldMean = chunk.load(run.state[1]);
    const V mean = hn::MulAdd(meanShare, gradient - oldMean, oldMean);
    const V square = hn::MulAdd(squareShare * gradient, gradient, beta2 * chunk.load(run.state[2]));
    chunk.store(mean, run.state[1]);
    chunk.store(square, run.state[2]);
    chunk.store(hn::MulSub(shrink, weight, size * mean / hn::MulAdd(hn::Sqrt(square), boost, eps)),
                run.state[0]);
  });
}

HWY_FLATTEN void accumulate(const ops::AccumulateStep& step, UpdateRun run) {
  const V share = setting(step.share);
  forEachChunk(run.length, [&](auto chunk) {
    const V total = step.starts ? splat(0) : chunk.load(run.state[0]);
    chunk.store(hn::MulAdd(share, chunk.load(run.gradient), total), run.state[0]);
  });
}

UpdateKernels updates() { return {.sgd = sgd, .adam = adam, .accumulate = accumulate}; }

} // namespace
} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphspec::runtime::simd {

HWY_EXPORT(updates);

const UpdateKernels& updateKernels() {
  static const UpdateKernels chosen = (limitTargets(), HWY_DYNAMIC_DISPATCH(updates)());
  return chosen;
}

} // namespace graphspec::runtime::simd
#endif
