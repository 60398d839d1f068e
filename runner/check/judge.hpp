#pragma once

#include "runner/check/goldens.hpp"
#include "runner/check/reference.hpp"
#include "runner/check/vacuity.hpp"
#include "runner/check/verdict.hpp"
#include "runner/spec/spec.hpp"

namespace graphspec::runner {

struct Outcome {
  Verdict verdict = Verdict::Passed;
  /// Why it is skipped, or expected to fail.
  std::string reason;
  std::vector<Diagnostic> failures;
  /// The golden sections to write, under `--update`.
  std::vector<Recording> recordings;
};

/// Decides the cases of one spec. An invalid spec raises `SpecError`.
class Judge {
public:
  Judge(const Spec& spec, bool updatesGoldens)
      : spec_(spec), updatesGoldens_(updatesGoldens), goldens_(spec.name()), vacuityChecker_(spec) {}

  [[nodiscard]] Outcome judgeCase(size_t index);
  /// Passes if, with this option or pattern off, a case that lists it fails an expectation.
  [[nodiscard]] Outcome judgeWithout(const Value& name);

  /// All that is wrong with the case of this index, or with a variant of it, whatever excuse it has.
  [[nodiscard]] Findings findFaults(size_t index, const Case& testCase, const Expectations& expectations) {
    return examine(index, testCase, expectations).findings;
  }

  [[nodiscard]] Goldens& goldens() { return goldens_; }

private:
  struct Examination {
    Findings findings;
    /// It compiled and ran as expected, and agreed with the reference.
    bool sound = true;
  };

  [[nodiscard]] Examination examine(size_t index, const Case& testCase, const Expectations& expectations,
                                    std::unique_ptr<Compiled> compiled = nullptr);

  const Spec& spec_;
  bool updatesGoldens_;
  Goldens goldens_;
  ReferenceCache references_;
  VacuityChecker vacuityChecker_;
};

} // namespace graphspec::runner
