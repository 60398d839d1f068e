#include "runner/triage/symptom.hpp"

#include "runner/check/reference.hpp"
#include "runner/workers/activity.hpp"

namespace graphspec::runner {
namespace {

std::string passIn(std::string_view activity) {
  constexpr std::string_view prefix = "running pass ";
  return std::string(activity.starts_with(prefix) ? activity.substr(prefix.size()) : "");
}

/// A message without its numbers, quoted names and op types, which change with the model.
std::string wordingOf(std::string_view message) {
  std::string wording;
  bool quoted = false;
  const std::string_view line = message.substr(0, message.find('\n'));
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    quoted = quoted != (letter == '\'');
    if (line.substr(at).starts_with("' (")) {
      at = std::min(line.find(')', at), line.size());
    } else if (!quoted && std::isalpha(static_cast<unsigned char>(letter)) != 0) {
      wording += letter;
    }
  }
  return wording;
}

} // namespace

Findings examineResults(const Case& testCase) { return examineWithin({}, std::nullopt, testCase); }

Findings examineWithin(const Tolerance& tolerance, std::optional<size_t> onlySampleIndex,
                       const Case& testCase) {
  Trial trial(testCase, {});
  if (trial.fault) {
    return {trial.fault->asFinding()};
  }
  ReferenceCache unshared;
  return trial.results ? checkReference(testCase, trial, {.tolerance = tolerance}, unshared, onlySampleIndex)
                       : Findings();
}

bool Symptom::resembles(const Symptom& other) const {
  if (kind != other.kind) {
    return false;
  }
  switch (kind) {
  case Finding::Kind::Fault:
    return pass.empty() ? wordingOf(diagnostic.message) == wordingOf(other.diagnostic.message)
                        : pass == other.pass;
  case Finding::Kind::WrongResult: return true;
  default: return diagnostic.line == other.diagnostic.line && diagnostic.column == other.diagnostic.column;
  }
}

std::vector<Symptom> symptomsOf(const Case& testCase, const Examiner& examine) {
  std::vector<Symptom> symptoms;
  for (Finding& finding : examine(testCase)) {
    symptoms.push_back({.kind = finding.kind,
                        .diagnostic = std::move(finding.diagnostic),
                        .pass = finding.kind == Finding::Kind::Fault ? passIn(currentActivity()) : "",
                        .tolerance = finding.tolerance,
                        .sample = finding.sample});
  }
  std::ranges::stable_sort(symptoms, {}, &Symptom::kind);
  return symptoms;
}

Symptom symptomOf(const Loss& loss) {
  return {
      .kind = Finding::Kind::Fault, .diagnostic = {Span(), loss.describe()}, .pass = passIn(loss.activity)};
}

} // namespace graphspec::runner
