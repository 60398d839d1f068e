#pragma once

#include "runner/triage/bisect.hpp"
#include "runner/triage/reproducer.hpp"

namespace graphspec::runner {

/// A reproducer, and how it fails.
struct Failure {
  Reproducer reproducer;
  Symptom symptom;
  /// Unset if the case cannot be bisected.
  std::optional<Cause> cause;

  /// A spec that `graphspec test` fails in this way, and passes once the fault is mended.
  [[nodiscard]] std::string toSpec(const std::string& origin, const WorkerLimits& limits) const;
  /// The same without the right outputs, which take a run to find.
  [[nodiscard]] std::string toSpecAtOnce(const std::string& origin) const;
};

/// Examines and bisects it, in processes of their own. Unset if it passes.
[[nodiscard]] std::optional<Failure> failureOf(Reproducer reproducer, const WorkerLimits& limits);

/// Makes `failure` as small as it can with the same symptom and cause. A valid model stays valid,
/// and a well-conditioned one stays so. `failure` is always the best so far, even if this raises
/// `Interrupted`, and `onProgress` is called whenever it changes.
void reduce(Failure& failure, const WorkerLimits& limits, const std::function<void()>& onProgress);

/// False if the reference refuses the case. A fault of the reference's own is raised.
[[nodiscard]] bool isValid(const Case& testCase);

} // namespace graphspec::runner
