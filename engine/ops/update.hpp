#pragma once

#include "engine/ir/attributes.hpp"

// The numbers that an update op uses in one batch, for generic and tuned kernels alike.
namespace graphspec::ops {

/// Follows a weight's name in the name of the state that counts the weight's skipped updates.
inline constexpr std::string_view skippedUpdatesSuffix = "/SkippedUpdates";

/// Returns whether the last of an update op's `outputCount` states is the count of skipped updates.
[[nodiscard]] bool hasSkippedUpdateCount(std::string_view opType, size_t outputCount);

/// g = factor * gradient + decay * w;  v = momentum * v + share * g;
/// w -= rate * (v, or with Nesterov g + momentum * v)
struct SgdStep {
  double rate;
  double decay;
  double momentum;
  /// 1 - dampening, or 1 in the first update.
  double share;
  bool nesterov;

  /// `batch` does not count the batches of skipped updates.
  [[nodiscard]] static SgdStep of(const Attributes& attributes, uint64_t batch);
};

/// g = factor * gradient + decay * w;  m += meanShare * (g - m);  v = beta2 * v + squareShare * g^2;
/// w = shrink * w - size * m / (sqrt(v) / correction + eps)
struct AdamStep {
  double size;
  double correction;
  double shrink;
  double decay;
  double meanShare;
  double squareShare;
  double beta2;
  double eps;

  /// `batch` does not count the batches of skipped updates.
  [[nodiscard]] static AdamStep of(const Attributes& attributes, uint64_t batch);
};

/// Returns the index that `batch` would have without the batches of `skippedUpdates` earlier updates.
[[nodiscard]] uint64_t subtractSkippedBatches(const Attributes& attributes, uint64_t batch,
                                              double skippedUpdates);

/// The mean of a period's gradients: total += share * gradient.
struct AccumulateStep {
  double share;
  /// The total starts afresh with each period.
  bool starts;

  [[nodiscard]] static AccumulateStep of(const Attributes& attributes, uint64_t batch);
};

} // namespace graphspec::ops
