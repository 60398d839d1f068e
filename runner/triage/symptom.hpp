#pragma once

#include "runner/check/check.hpp"
#include "runner/workers/task.hpp"

namespace graphspec::runner {

/// All that is wrong with a case, or with a variant of it.
using Examiner = std::function<Findings(const Case&)>;

/// For a case without expectations: any fault, and the reference check.
[[nodiscard]] Findings examineResults(const Case& testCase);
/// With `onlySampleIndex`, that is the only generated sample.
[[nodiscard]] Findings examineWithin(const Tolerance& tolerance, std::optional<size_t> onlySampleIndex,
                                     const Case& testCase);

/// A case with the way to judge it, as `test` would.
struct Subject {
  Case testCase;
  Examiner examine;
};

/// One way in which a case fails, to be told from others when the case is changed.
struct Symptom {
  Finding::Kind kind;
  Diagnostic diagnostic;
  /// The pass that was running, for a fault inside one.
  std::string pass;
  /// What a wrong result went beyond.
  Tolerance tolerance;
  /// Set if the reference check failed on this input sample.
  std::optional<SampleId> sample;

  [[nodiscard]] bool resembles(const Symptom& other) const;
};

/// Examines the case in this process. The gravest symptom comes first.
[[nodiscard]] std::vector<Symptom> symptomsOf(const Case& testCase, const Examiner& examine);
[[nodiscard]] Symptom symptomOf(const Loss& loss);

} // namespace graphspec::runner
