#pragma once

#include "runner/coverage/features.hpp"
#include "runner/spec/spec.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/workers/pool.hpp"

namespace graphspec::runner {

/// A feature that no spec protects.
struct Gap {
  Feature feature;
  /// For a switch: the cases that it could have made a difference to, all of which pass without it.
  Strings indifferentCases;
};

struct Coverage {
  std::vector<Gap> gaps;
  /// The cases that count: those that pass on our engine, and are neither skipped nor `xfail`.
  size_t passingCases = 0;
  /// These would notice anything, and so count for nothing.
  Strings failingCases;
  /// Of specs that could not be read, and of workers that were lost.
  std::vector<Diagnostic> invalidSpecs;
  std::vector<Diagnostic> losses;
};

/// Runs every case once. Then, with each switch off, reruns the cases in which it came into play,
/// until one fails an expectation.
[[nodiscard]] Coverage measureCoverage(const std::vector<Target>& targets, const Features& wanted,
                                       const SpecSettings& settings, const PoolSettings& workers);

} // namespace graphspec::runner
