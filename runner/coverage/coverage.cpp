#include "runner/coverage/coverage.hpp"

#include "runner/check/expectations.hpp"
#include "runner/check/trial.hpp"
#include "runner/suite/backend_test.hpp"
#include "runner/workers/activity.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

struct CaseSurvey {
  size_t index = 0;
  std::string name;
  bool passes = false;
  Features features;
};

struct TargetSurvey {
  std::vector<CaseSurvey> cases;
  std::optional<Diagnostic> invalid;
};

/// A case that might notice a switch.
struct Witness {
  const Target* target;
  const CaseSurvey* survey;
};

/// `task(index)` for each index, in worker processes, which see all that is in place by now.
template <typename Task, typename Result = std::invoke_result_t<Task, size_t>>
std::vector<std::expected<Result, Loss>> mapInWorkers(size_t count, const PoolSettings& settings,
                                                      const Task& task) {
  std::vector<std::expected<Result, Loss>> results(count);
  forEachInWorkers(count, settings, task,
                   [&](size_t index, auto result) { results[index] = std::move(result); });
  return results;
}

CaseSurvey surveyCase(const Spec& spec, Judge& judge, size_t index, Case testCase) {
  CaseSurvey survey{.index = index, .name = spec.caseName(index)};
  recordFeatures(testCase, survey.features);
  survey.passes = judge.findFaults(index, testCase, readExpectations(testCase)).empty();
  return survey;
}

/// It checks only values, so it can notice no switch.
CaseSurvey surveyBackendTest(const Spec& spec) {
  CaseSurvey survey{.name = spec.name(), .passes = judgeBackendTest(spec).verdict == Verdict::Passed};
  if (survey.passes) {
    Case testCase = readOnFirstDataSet(spec);
    recordFeatures(testCase, survey.features);
    std::ignore = compile(testCase.model(), testCase.config);
    std::erase_if(survey.features, [](const Feature& feature) { return feature.isSwitch(); });
  }
  return survey;
}

TargetSurvey surveyTarget(const Target& target, const SpecSettings& settings) {
  TargetSurvey survey;
  try {
    const std::unique_ptr<Spec> spec = specOf(target, settings);
    Judge judge(*spec, false);
    for (size_t index = 0; index < spec->caseCount(); ++index) {
      restartClock();
      if (!spec->engineIn(index).isOurs()) {
        continue;
      }
      if (target.isBackendTest) {
        survey.cases.push_back(surveyBackendTest(*spec));
      } else if (Case testCase = spec->readCase(index); !testCase.skip && !testCase.xfail) {
        survey.cases.push_back(surveyCase(*spec, judge, index, std::move(testCase)));
      }
    }
  } catch (const SpecError& error) {
    return {.invalid = error.diagnostic};
  }
  return survey;
}

bool anyNotices(const Feature& feature, std::span<const Witness> witnesses, const SpecSettings& settings) {
  std::map<const Target*, Spec> specs;
  for (size_t step = 0; step < witnesses.size(); ++step) {
    beginStep(step);
    const auto [target, survey] = witnesses[step];
    const Spec& spec = specs.try_emplace(target, target->path, settings).first->second;
    Case testCase = spec.readCase(survey->index);
    const Expectations expectations = readExpectations(testCase);
    switchFeatureOff(testCase, feature);
    testCase.checksReference = false;
    if (std::ranges::any_of(Judge(spec, false).findFaults(survey->index, testCase, expectations),
                            &Finding::refutes)) {
      return true;
    }
  }
  return false;
}

/// Those that are likeliest to notice come first: specs named after the switch, and then small cases.
void rankWitnesses(const Feature& feature, std::vector<Witness>& witnesses) {
  const std::string word = feature.name.substr(0, feature.name.find('/'));
  std::ranges::stable_sort(witnesses, {}, [&](const Witness& witness) {
    return std::pair(!witness.survey->name.contains(word), witness.survey->features.size());
  });
}

} // namespace

Coverage measureCoverage(const std::vector<Target>& targets, const Features& wanted,
                         const SpecSettings& settings, const PoolSettings& workers) {
  Coverage coverage;
  const auto surveys = mapInWorkers(targets.size(), workers,
                                    [&](size_t index) { return surveyTarget(targets[index], settings); });
  std::map<Feature, std::vector<Witness>> users;
  for (size_t index = 0; index < targets.size(); ++index) {
    if (!surveys[index]) {
      coverage.losses.emplace_back(
          Span(), fmt::format("{} {}", targets[index].path, surveys[index].error().describe()));
      continue;
    }
    if (surveys[index]->invalid) {
      coverage.invalidSpecs.push_back(*surveys[index]->invalid);
    }
    for (const CaseSurvey& survey : surveys[index]->cases) {
      if (!survey.passes) {
        coverage.failingCases.push_back(survey.name);
        continue;
      }
      ++coverage.passingCases;
      for (const Feature& feature : survey.features) {
        users[feature].push_back({.target = &targets[index], .survey = &survey});
      }
    }
  }

  std::vector<Feature> switches;
  for (const Feature& feature : wanted) {
    if (feature.isSwitch()) {
      rankWitnesses(switches.emplace_back(feature), users[feature]);
    }
  }
  const auto noticed = mapInWorkers(switches.size(), workers, [&](size_t index) {
    return anyNotices(switches[index], users[switches[index]], settings);
  });
  for (size_t index = 0; index < switches.size(); ++index) {
    const std::vector<Witness>& witnesses = users[switches[index]];
    if (!noticed[index]) {
      const Loss& loss = noticed[index].error();
      coverage.losses.emplace_back(Span(),
                                   fmt::format("without {}, {} {}", switches[index].name,
                                               witnesses.at(loss.step).survey->name, loss.describe()));
    } else if (!*noticed[index]) {
      Gap& gap = coverage.gaps.emplace_back(switches[index]);
      gap.indifferentCases.append_range(
          witnesses | std::views::transform([](const Witness& witness) { return witness.survey->name; }));
    }
  }
  for (const Feature& feature : wanted) {
    if (!feature.isSwitch() && !users.contains(feature)) {
      coverage.gaps.push_back({.feature = feature});
    }
  }
  return coverage;
}

} // namespace graphspec::runner
