#pragma once

#include "runner/check/trial.hpp"
#include "runner/reference/compare_results.hpp"
#include "runner/spec/cache.hpp"

namespace graphspec::runner {

/// The reference's samples and results, which cases that differ only in their options share.
using ReferenceCache = Cache<std::vector<ReferenceRun>>;

/// The reference check. It runs the trial's compiled model on each input sample, and returns the failures of
/// the first sample that has any. With `onlySampleIndex`, that is the only generated sample.
[[nodiscard]] Findings checkReference(const Case& testCase, Trial& trial, const Expectations& expectations,
                                      ReferenceCache& cache,
                                      std::optional<size_t> onlySampleIndex = std::nullopt);

} // namespace graphspec::runner
