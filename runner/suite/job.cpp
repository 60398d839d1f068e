#include "runner/suite/job.hpp"

#include "engine/support/glob.hpp"
#include "runner/engines/engine.hpp"
#include "runner/spec/onnxruntime_loader.hpp"
#include "runner/suite/backend_test.hpp"
#include "runner/suite/golden_owners.hpp"
#include "runner/suite/sources.hpp"
#include "runner/workers/activity.hpp"

#include <chrono>

namespace graphspec::runner {
namespace {

std::string labelOfSwitch(const Value& name) { return "fails_without=" + name.string(); }

} // namespace

Job::Job(Target target, const SuiteSettings& settings) : target_(std::move(target)), settings_(settings) {
  announce("loading the spec");
  spec_ = specOf(target_, settings.spec);
  judge_.emplace(*spec_, settings.update);
  select();
}

bool Job::passesFilters(std::string_view label) const {
  return settings_.filters.empty() || std::ranges::any_of(settings_.filters, [&](const std::string& glob) {
           return picksCase(glob, spec_->name(), label);
         });
}

bool Job::hasTag(size_t index) const {
  return settings_.tags.empty() || std::ranges::any_of(spec_->listIn(index, "tags"), [&](const Value& tag) {
           return std::ranges::contains(settings_.tags, tag.string());
         });
}

void Job::select() {
  for (size_t index = 0; index < spec_->caseCount(); ++index) {
    if (!hasTag(index)) {
      continue;
    }
    if (settings_.filters.empty() || passesFilters(spec_->label(index))) {
      selected_.push_back(index);
    }
    for (const Value& name : spec_->listIn(index, "fails_without")) {
      hasSwitches_ = true;
      if (!std::ranges::contains(switches_, name)) {
        const EngineChoice engine = spec_->engineIn(index);
        engineOf(engine.kind).checkSwitch(name, engine.tools);
        switches_.push_back(name);
      }
    }
  }
  std::erase_if(switches_, [&](const Value& name) { return !passesFilters(labelOfSwitch(name)); });
}

Outline Job::outline(Purpose purpose) const {
  Outline outline{.specName = spec_->name(), .cases = selected_.size(), .switches = switches_.size()};
  if (purpose == Purpose::List && settings_.listsSources) {
    outline.sources = sourcesOf(target_, *spec_);
  }
  // With `--set`, the cases may not be those that the goldens were recorded for.
  if (purpose == Purpose::Run && !target_.isBackendTest && settings_.spec.overrides.empty() &&
      outline.cases + outline.switches > 0) {
    outline.unowned = findUnownedSections(*spec_);
  }
  return outline;
}

Outcome Job::decide(size_t position) {
  announce("reading the case");
  if (position >= selected_.size()) {
    if (settings_.update) {
      // The goldens have been written since this judge read them.
      judge_.emplace(*spec_, settings_.update);
    }
    return judge_->judgeWithout(switches_[position - selected_.size()]);
  }
  try {
    return target_.isBackendTest ? judgeBackendTest(*spec_) : judge_->judgeCase(selected_[position]);
  } catch (SpecError& error) {
    if (spec_->caseCount() > 1) {
      error.diagnostic.notes.push_back({"case", spec_->caseName(selected_[position])});
    }
    throw;
  }
}

Outcome Job::outcomeOf(const Loss& loss, size_t position) const {
  const Span span = position < selected_.size() ? spec_->document().find("model")->span
                                                : switches_[position - selected_.size()].span;
  Diagnostic failure(span, "the case " + loss.describe());
  // Only an xfail that spells it out can expect this.
  if (position < selected_.size() && spec_->document().find("xfail") != nullptr) {
    const std::optional<Excuse> xfail = spec_->readCase(selected_[position]).xfail;
    if (xfail && xfail->matches && xfail->matches->isFoundIn(failure.message)) {
      return {.reason = xfail->reason};
    }
  }
  if (loss.cause == Loss::Cause::Timeout) {
    failure.notes.push_back({"help", "if it is only slow, raise --timeout"});
  } else if (loss.cause == Loss::Cause::Memory) {
    failure.notes.push_back({"help", "if it is only large, lower -j or raise --max-memory"});
  }
  return {.verdict = Verdict::Failed, .failures = {std::move(failure)}};
}

std::string Job::labelAt(size_t position) const {
  return position < selected_.size() ? spec_->label(selected_[position])
                                     : labelOfSwitch(switches_[position - selected_.size()]);
}

std::string Job::filterFor(size_t position) {
  const std::string label = labelAt(position);
  if (label.empty()) {
    return hasSwitches_ ? escapeGlob(spec_->name()) : "";
  }
  if (sortedLabels_.empty()) {
    for (size_t index = 0; index < spec_->caseCount(); ++index) {
      sortedLabels_.push_back(spec_->label(index));
    }
    std::ranges::sort(sortedLabels_);
  }
  // "*n=1*" would select n=10 too, and a switch's name may start another's.
  const auto next = std::ranges::upper_bound(sortedLabels_, label);
  const bool ambiguous =
      position >= selected_.size() || (next != sortedLabels_.end() && next->starts_with(label));
  return ambiguous ? "*[" + escapeGlob(label) + "]" : "*" + escapeGlob(label) + "*";
}

ErrandResult Job::carryOut(const Errand& errand) {
  if (!errand.position) {
    return {.outline = outline(errand.purpose)};
  }
  const size_t position = *errand.position;
  if (position >= selected_.size() + switches_.size()) {
    // The first case is asked for before the outline says whether there is one, and then ignored.
    return {.invalid = Diagnostic(Span(), "the spec changed while it ran")};
  }
  CaseResult result{.name = Spec::labelled(spec_->name(), labelAt(position))};
  if (position < selected_.size()) {
    result.index = selected_[position];
  }
  if (errand.purpose == Purpose::List) {
    return {.verdict = std::move(result)};
  }
  const auto start = std::chrono::steady_clock::now();
  Outcome outcome = errand.loss ? outcomeOf(*errand.loss, position) : decide(position);
  result.seconds = errand.loss
                       ? errand.loss->seconds
                       : std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  // After a crash, this is a new worker process.
  if (errand.loss && result.index && spec_->engineIn(*result.index).kind == EngineKind::OnnxRuntime) {
    loadOnnxRuntime(settings_.spec.tools);
  }
  result.onnxRuntimeVersion = getLoadedOnnxRuntimeVersion();
  result.verdict = outcome.verdict;
  result.reason = std::move(outcome.reason);
  result.failures = std::move(outcome.failures);
  // A case fails too if its recordings are not written.
  if (outcome.verdict == Verdict::Failed || !outcome.recordings.empty()) {
    result.filter = filterFor(position);
  }
  return {.verdict = std::move(result), .recordings = std::move(outcome.recordings)};
}

} // namespace graphspec::runner
