#include "runner/triage/bisect.hpp"

#include "runner/check/first_deviation.hpp"
#include "runner/triage/apart.hpp"

namespace graphspec::runner {
namespace {

std::vector<Symptom> symptomsApart(const Case& testCase, const Examiner& examine,
                                   const WorkerLimits& limits) {
  const auto symptoms = apart([&] { return symptomsOf(testCase, examine); }, limits);
  return symptoms ? *symptoms : std::vector{symptomOf(symptoms.error())};
}

} // namespace

std::string Cause::name() const {
  return pass.empty()                   ? "no pass"
         : rule.empty() || rule == pass ? pass
                                        : fmt::format("{}, rule {}", pass, rule);
}

bool Suspect::recursIn(const Case& variant) const {
  return std::ranges::any_of(symptomsApart(variant, examine, limits),
                             [&](const Symptom& found) { return symptom.resembles(found); });
}

std::optional<Symptom> diagnose(const Case& testCase, const Examiner& examine, const WorkerLimits& limits) {
  // Loads any library here, once, for all the processes to come.
  std::ignore = engineOf(testCase).passes(testCase.engine.tools);
  const std::vector<Symptom> symptoms = symptomsApart(testCase, examine, limits);
  return symptoms.empty() ? std::nullopt : std::optional(symptoms.front());
}

Cause bisect(const Suspect& suspect) {
  switch (suspect.testCase.engine.kind) {
  case EngineKind::Graphspec: return bisectRewrites(suspect);
  case EngineKind::OnnxRuntime: return bisectOptimizers(suspect);
  case EngineKind::Exec: return {.pass = "command", .notes = {{"note", "an exec engine is a single step"}}};
  }
  std::unreachable();
}

std::optional<Note> findFirstWrongTensor(const Suspect& suspect) {
  return findFirstDeviation(suspect.testCase, suspect.symptom.tolerance, [&](const MismatchSearch& search) {
    return apart(search, suspect.limits).value_or(std::vector<Mismatch>());
  });
}

size_t findBoundary(size_t low, size_t high, const std::function<bool(size_t)>& holds) {
  while (high - low > 1) {
    const size_t middle = low + ((high - low) / 2);
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

} // namespace graphspec::runner
