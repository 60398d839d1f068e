#pragma once

#include "runner/check/trial.hpp"
#include "runner/commands/command.hpp"
#include "runner/spec/spec.hpp"
#include "runner/triage/symptom.hpp"

namespace graphspec::runner {

/// Which cases of a FILE to take, and how to change them.
struct CaseChoice {
  std::string glob = "*";
  SpecSettings spec;
};

/// The cases that `--case` picks from a FILE: a spec, a model or a backend-test folder.
class ChosenCases {
public:
  /// Refuses a choice of no case.
  ChosenCases(const std::string& file, const CaseChoice& choice);

  [[nodiscard]] size_t size() const { return indices_.size(); }
  [[nodiscard]] const Spec& spec() const { return *spec_; }
  /// Of each position, among the spec's cases.
  [[nodiscard]] std::span<const size_t> indices() const { return indices_; }
  /// What `feed` gives wins over a backend-test folder's first data set.
  [[nodiscard]] Case read(size_t position, const Feed& feed = {}) const;
  /// Refuses a choice of several.
  [[nodiscard]] Case readOnlyCase(const Feed& feed = {}) const;

  /// Each data set of a backend-test folder is a subject.
  [[nodiscard]] size_t subjectCount() const { return std::max(size(), dataSets_.size()); }
  [[nodiscard]] Subject readSubject(size_t position) const;
  /// Empty unless FILE is a backend-test folder.
  [[nodiscard]] std::string dataSetOf(size_t position) const {
    return dataSets_.empty() ? "" : dataSets_[position];
  }

  struct Failing {
    size_t position;
    Subject subject;
    Symptom symptom;
  };
  /// Examines each subject that is not skipped in a process of its own. Unset if all pass,
  /// and refused if all are skipped.
  [[nodiscard]] std::optional<Failing> findFirstFailure(const WorkerLimits& limits) const;

private:
  [[nodiscard]] Case readWith(size_t index, const std::string& dataSet, const Feed& feed) const;
  [[nodiscard]] std::vector<Note> listLabels(std::span<const size_t> indices) const;

  std::unique_ptr<Spec> spec_;
  Strings dataSets_;
  std::vector<size_t> indices_;
};

/// Prints the fault, if there is one.
[[nodiscard]] ExitStatus conclude(const std::optional<Fault>& fault);

} // namespace graphspec::runner
