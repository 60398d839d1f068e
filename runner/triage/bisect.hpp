#pragma once

#include "runner/triage/symptom.hpp"

namespace graphspec::runner {

struct Cause {
  /// A pass or an optimizer; or "lowering", "kernels" or "command". Empty if none is to blame.
  std::string pass;
  /// The rewrite rule inside the pass, and the op that it matched, where the engine tells.
  std::string rule;
  std::string op;
  /// How this was found, and what else has a part in it.
  std::vector<Note> notes;

  /// "patterns, rule remove_identity/add_zero": failures with the same name are one fault.
  [[nodiscard]] std::string name() const;
};

/// A case that fails, and how. Each trial runs in a process of its own.
struct Suspect {
  const Case& testCase;
  const Examiner& examine;
  Symptom symptom;
  WorkerLimits limits;

  /// Whether a variant of the case has the symptom too.
  [[nodiscard]] bool recursIn(const Case& variant) const;
};

/// The case's gravest symptom, found in a process of its own. Unset if it passes.
[[nodiscard]] std::optional<Symptom> diagnose(const Case& testCase, const Examiner& examine,
                                              const WorkerLimits& limits);

[[nodiscard]] Cause bisect(const Suspect& suspect);

/// The earliest tensor that differs from the reference's although its op's inputs do not, and how
/// it differs. Unset if the anchors and weights agree with the reference.
[[nodiscard]] std::optional<Note> findFirstWrongTensor(const Suspect& suspect);

// What `bisect` does for each engine.
[[nodiscard]] Cause bisectRewrites(const Suspect& suspect);
[[nodiscard]] Cause bisectOptimizers(const Suspect& suspect);

/// The least number in (low, high] for which `holds` is true. It is for `high`, and not for `low`.
[[nodiscard]] size_t findBoundary(size_t low, size_t high, const std::function<bool(size_t)>& holds);

} // namespace graphspec::runner
