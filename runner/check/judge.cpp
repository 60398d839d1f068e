#include "runner/check/judge.hpp"

#include "runner/check/expectations.hpp"
#include "runner/check/first_deviation.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/workers/activity.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// The model's path is no part of what a message says.
bool says(std::string_view message, const Regex& regex, const Case& testCase) {
  const std::string& path = testCase.source->origin.path;
  return regex.isFoundIn(path.empty() ? message : replaceAll(message, path, ""));
}

/// Returns whether the case has an `xfail` that does not say which failure it expects: it has no `matches`,
/// or one such as ".*", which is found even in a control character.
bool hasUnspecificXfail(const Case& testCase) {
  return testCase.xfail && (!testCase.xfail->matches || testCase.xfail->matches->isFoundIn("\x01"));
}

Findings checkErrors(const Case& testCase, const std::vector<Regex>& errors,
                     const std::optional<Fault>& fault) {
  if (fault && (errors.empty() || !fault->refusal)) {
    Finding finding = fault->asFinding();
    // An internal error, like a crash, meets only an xfail that describes it.
    finding.meetsXfail = finding.meetsXfail && (fault->refusal || !hasUnspecificXfail(testCase));
    return {std::move(finding)};
  }
  Findings findings;
  for (const Regex& error : errors) {
    const std::string expected = fmt::format("expected an error matching '{}'", error.pattern().string());
    if (!fault) {
      findings.push_back({.diagnostic = {error.pattern().span, expected + ", but there was none"}});
    } else if (!says(*fault->refusal, error, testCase)) {
      findings.push_back(
          {.diagnostic = {error.pattern().span, expected, {{"found", *fault->refusal}}}, .refutes = false});
    }
  }
  return findings;
}

/// Only what the failure says counts, and not the line of the spec that it quotes.
bool mentions(const Diagnostic& failure, const Regex& regex, const Case& testCase) {
  return says(failure.message, regex, testCase) || std::ranges::any_of(failure.notes, [&](const Note& note) {
           return says(note.text, regex, testCase);
         });
}

bool runsOnReference(const Case& testCase) {
  return !attempt(testCase, "validating the model", [&] {
    const std::unique_ptr<Compiled> reference =
        compileUnoptimised(testCase, testCase.model(), testCase.config.bindings);
    if (testCase.runs) {
      std::ignore = reference->run(testCase.makeInputs());
    }
  });
}

/// Returns whether the case stopped at a fault that a mistake in the spec could have caused. The only fault
/// that an unspecific `xfail` covers is that another engine rejects a model which the reference accepts.
bool hasUncoveredFault(const Findings& findings, const Case& testCase) {
  return hasUnspecificXfail(testCase) && std::ranges::any_of(findings, [&](const Finding& finding) {
           return finding.kind == Finding::Kind::Fault &&
                  (!finding.meetsXfail || testCase.engine.isOurs() || !runsOnReference(testCase));
         });
}

bool isExpected(const Findings& findings, const Case& testCase) {
  const std::optional<Regex>& regex = testCase.xfail->matches;
  const bool isUnsound = std::ranges::any_of(
      findings, [](const Finding& each) { return each.kind != Finding::Kind::Expectation; });
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    // A known flaw in the graph is no excuse for a new miscompile.
    const bool isOfGraph = finding.kind == Finding::Kind::Expectation && !finding.isOfResults;
    return finding.meetsXfail &&
           (!regex || (mentions(finding.diagnostic, *regex, testCase) && !(isOfGraph && isUnsound)));
  });
}

Outcome judgeExpectedFailure(const Case& testCase, const Findings& findings) {
  const Excuse& xfail = *testCase.xfail;
  const bool isUncovered = hasUncoveredFault(findings, testCase);
  if (!isUncovered && isExpected(findings, testCase)) {
    return {.reason = xfail.reason};
  }
  Outcome outcome{.verdict = Verdict::Failed, .reason = xfail.reason};
  if (findings.empty()) {
    outcome.failures.emplace_back(xfail.span,
                                  fmt::format("expected the case to fail ({}), but it passed", xfail.reason));
  } else if (isUncovered) {
    outcome.failures.emplace_back(
        xfail.span, "the model does not compile or run, which this xfail does not cover; correct "
                    "the spec, or set xfail.matches to a part of the error's message");
  } else if (xfail.matches) {
    const Value& pattern = xfail.matches->pattern();
    outcome.failures.emplace_back(
        pattern.span,
        fmt::format("expected a failure matching '{}', but the case fails in another way", pattern.string()));
  }
  outcome.failures.append_range(findings | std::views::transform(&Finding::diagnostic));
  return outcome;
}

void noteFirstDeviation(Findings& findings, const Case& testCase) {
  const auto finding = std::ranges::find(findings, Finding::Kind::WrongResult, &Finding::kind);
  if (finding == findings.end() || !finding->sample) {
    return;
  }
  restartClock();
  if (std::optional<Note> note =
          findFirstDeviation(selectSample(testCase, *finding->sample), finding->tolerance)) {
    finding->diagnostic.notes.push_back(std::move(*note));
  }
}

} // namespace

Judge::Examination Judge::examine(size_t index, const Case& testCase, const Expectations& expectations,
                                  std::unique_ptr<Compiled> compiled) {
  Trial trial(testCase, expectations, std::move(compiled));
  Findings findings = checkErrors(testCase, expectations.errors, trial.fault);
  bool sound = findings.empty();
  const bool faultExplainsAll = trial.fault && !sound;

  const std::string section = goldens_.sectionOf(spec_.label(index));
  const Results none;
  for (const Check& check : expectations.checks) {
    const Graph* graph = trial.graph(check.after);
    if (graph == nullptr || (check.needs == Needs::Run && !trial.results)) {
      if (!faultExplainsAll) {
        const std::string cause = trial.fault
                                      ? "the case stops at the error that it expects"
                                      : fmt::format("the pass {} does not run in this case", check.after);
        findings.push_back({.diagnostic = {check.span, "this cannot be checked: " + cause},
                            .refutes = false,
                            .meetsXfail = false});
      }
      continue;
    }
    const size_t earlier = findings.size();
    const Inspection inspection{.testCase = testCase,
                                .graph = *graph,
                                .inputs = trial.inputs,
                                .results = trial.results ? *trial.results : none,
                                .goldens = goldens_,
                                .section = section,
                                .findings = findings};
    if (const std::optional<Fault> fault =
            attempt(testCase, "checking", [&] { check.inspect(inspection); })) {
      findings.push_back({.diagnostic = {check.span, fault->diagnostic.message}, .refutes = false});
    }
    for (Finding& finding : std::span(findings).subspan(earlier)) {
      finding.isOfResults = check.needs == Needs::Run;
    }
  }

  if (trial.results && testCase.checksReference && expectations.errors.empty()) {
    for (Finding& finding : checkReference(testCase, trial, expectations, references_)) {
      findings.push_back(std::move(finding));
      sound = false;
    }
  }
  return {.findings = std::move(findings), .sound = sound};
}

Outcome Judge::judgeCase(size_t index) {
  const Case testCase = spec_.readCase(index);
  std::unique_ptr<Compiled> compiled;
  const Expectations expectations = readExpectations(testCase, compiled);
  vacuityChecker_.checkCase(testCase, expectations);
  if (testCase.skip) {
    return {.verdict = Verdict::Skipped, .reason = testCase.skip->reason};
  }
  auto [findings, sound] = examine(index, testCase, expectations, std::move(compiled));
  if (testCase.xfail) {
    return judgeExpectedFailure(testCase, findings);
  }
  noteFirstDeviation(findings, testCase);
  Outcome outcome;
  for (Finding& finding : findings) {
    if (finding.recording && updatesGoldens_ && sound) {
      outcome.recordings.push_back(std::move(*finding.recording));
    } else {
      outcome.failures.push_back(std::move(finding.diagnostic));
      outcome.verdict = Verdict::Failed;
    }
  }
  return outcome;
}

Outcome Judge::judgeWithout(const Value& name) {
  bool anyCase = false;
  bool anyHadItOn = false;
  std::vector<Note> notes;
  for (size_t index = 0; index < spec_.caseCount(); ++index) {
    if (!std::ranges::contains(spec_.listIn(index, "fails_without"), name)) {
      continue;
    }
    restartClock();
    Case testCase = spec_.readCase(index);
    // A case that fails anyway proves nothing.
    if (testCase.skip || testCase.xfail) {
      continue;
    }
    anyCase = true;
    const Expectations expectations = readExpectations(testCase);
    vacuityChecker_.checkCase(testCase, expectations);
    if (!engineOf(testCase).switchOff(testCase, name)) {
      continue;
    }
    anyHadItOn = true;
    testCase.checksReference = false;
    const Findings findings = examine(index, testCase, expectations).findings;
    if (std::ranges::any_of(findings, &Finding::refutes)) {
      return {};
    }
    if (notes.empty() && !findings.empty()) {
      notes.push_back({"note", "this does not count: " + findings.front().diagnostic.message});
    }
  }
  if (!anyCase) {
    return {.verdict = Verdict::Skipped, .reason = "every case is skipped or expected to fail"};
  }
  const std::string message =
      anyHadItOn
          ? fmt::format("expected some case to fail an expectation without {}, but none does", name.string())
          : fmt::format("{} is already off in every case, so this proves nothing", name.string());
  return {.verdict = Verdict::Failed, .failures = {{name.span, message, notes}}};
}

} // namespace graphspec::runner
