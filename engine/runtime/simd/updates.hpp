#pragma once

#include "engine/ops/update.hpp"

namespace graphspec::runtime::simd {

/// A run of weights, and of what goes with each.
struct UpdateRun {
  int64_t length;
  /// The weights or totals, and then the optimizer's state. Null past those that the op has.
  std::array<float*, 3> state;
  const float* gradient;
  float factor;
};

struct UpdateKernels {
  void (*sgd)(const ops::SgdStep&, UpdateRun);
  void (*adam)(const ops::AdamStep&, UpdateRun);
  void (*accumulate)(const ops::AccumulateStep&, UpdateRun);
};

[[nodiscard]] const UpdateKernels& updateKernels();

} // namespace graphspec::runtime::simd
