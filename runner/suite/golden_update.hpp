#pragma once

#include "runner/check/check.hpp"
#include "runner/suite/results.hpp"

namespace graphspec::runner {

/// Shows a section's diff, and says whether to record it.
using Reviewer = std::function<bool(const std::string& section, const std::string& diff)>;

/// Recordings, or failures, by any number that tells a spec's cases apart.
using RecordingsByCase = std::multimap<size_t, Recording>;
using FailuresByCase = std::multimap<size_t, Diagnostic>;

struct GoldenUpdate {
  std::vector<GoldenNotice> notices;
  /// For each recording that was declined or could not be written.
  FailuresByCase failures;
};

/// Writes one spec's recordings: all of them, or those that a reviewer accepts.
[[nodiscard]] GoldenUpdate updateGoldens(const std::string& specName, const RecordingsByCase& recordings,
                                         const Reviewer& review);

} // namespace graphspec::runner
