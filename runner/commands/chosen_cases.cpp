#include "runner/commands/chosen_cases.hpp"

#include "runner/check/expectations.hpp"
#include "runner/commands/output.hpp"
#include "runner/reference/reference_model.hpp"
#include "runner/suite/backend_test.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/triage/bisect.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

constexpr size_t maxLabelsShown = 8;

} // namespace

ChosenCases::ChosenCases(const std::string& file, const CaseChoice& choice) {
  if (isFolder(file)) {
    const std::string folder = withoutTrailingSlashes(file);
    spec_ = specForBackendTest(folder, choice.spec);
    dataSets_ = dataSetsIn(folder);
  } else if (isSpecPath(file)) {
    spec_ = std::make_unique<Spec>(file, choice.spec);
  } else {
    const size_t dot = file.find_last_of("./");
    spec_ = std::make_unique<Spec>(dot != std::string::npos && file[dot] == '.' ? file.substr(0, dot) : file,
                                   file, choice.spec);
  }
  const auto all = std::views::iota(0UZ, spec_->caseCount()) | std::ranges::to<std::vector>();
  std::ranges::copy_if(all, std::back_inserter(indices_), [&](size_t index) {
    return picksCase(choice.glob, spec_->name(), spec_->label(index));
  });
  if (indices_.empty()) {
    throw SpecError(
        {Span(), fmt::format("--case '{}' matches no case of {}", choice.glob, file), listLabels(all)});
  }
}

std::vector<Note> ChosenCases::listLabels(std::span<const size_t> indices) const {
  std::vector<Note> notes;
  for (const size_t index : indices.first(std::min(indices.size(), maxLabelsShown))) {
    notes.push_back({"case", spec_->caseName(index)});
  }
  if (indices.size() > notes.size()) {
    notes.push_back({"", fmt::format("and {} more", indices.size() - notes.size())});
  }
  return notes;
}

Case ChosenCases::read(size_t position, const Feed& feed) const {
  return readWith(indices_[position], dataSets_.empty() ? "" : dataSets_.front(), feed);
}

Subject ChosenCases::readSubject(size_t position) const {
  if (!dataSets_.empty()) {
    return {readWith(0, dataSets_[position], {}), std::bind_front(examineOnDataSet, dataSets_[position])};
  }
  Case testCase = read(position);
  if (testCase.expectations.empty()) {
    return {std::move(testCase), examineResults};
  }
  Examiner examine = [judge = std::make_shared<Judge>(*spec_, false), index = indices_[position],
                      expectations = readExpectations(testCase)](const Case& variant) {
    return judge->findFaults(index, variant, expectations);
  };
  return {std::move(testCase), std::move(examine)};
}

std::optional<ChosenCases::Failing> ChosenCases::findFirstFailure(const WorkerLimits& limits) const {
  bool anyPasses = false;
  for (size_t position = 0; position < subjectCount(); ++position) {
    Subject subject = readSubject(position);
    if (subject.testCase.skip) {
      continue;
    }
    if (std::optional<Symptom> symptom = diagnose(subject.testCase, subject.examine, limits)) {
      // Each later step must see this failure, and not one on another sample.
      if (symptom->sample) {
        subject.testCase = selectSample(subject.testCase, *symptom->sample);
      }
      return Failing{position, std::move(subject), std::move(*symptom)};
    }
    anyPasses = true;
  }
  if (!anyPasses) {
    invalid({}, "every chosen case of {} is skipped", spec_->name());
  }
  return std::nullopt;
}

Case ChosenCases::readWith(size_t index, const std::string& dataSet, const Feed& feed) const {
  Case testCase = spec_->readCase(index, [&](const Case& draft) {
    NamedArrays inputs = feed ? feed(draft) : NamedArrays();
    if (!dataSet.empty()) {
      inputs.merge(blaming({}, [&] { return loadDataSetInputs(dataSet, draft.model()); }));
    }
    return inputs;
  });
  spec_->forgetModels();
  return testCase;
}

Case ChosenCases::readOnlyCase(const Feed& feed) const {
  if (size() > 1) {
    throw SpecError(
        {Span(), fmt::format("there are {} cases; pick one with --case GLOB", size()), listLabels(indices_)});
  }
  return read(0, feed);
}

ExitStatus conclude(const std::optional<Fault>& fault) {
  if (fault) {
    printError(fault->diagnostic);
  }
  return fault ? ExitStatus::Failure : ExitStatus::Success;
}

} // namespace graphspec::runner
