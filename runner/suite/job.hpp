#pragma once

#include "runner/check/judge.hpp"
#include "runner/suite/errand.hpp"
#include "runner/suite/settings.hpp"

namespace graphspec::runner {

/// A worker's view of one target: its spec, and the selected cases. Faults in it raise `SpecError`.
class Job {
public:
  Job(Target target, const SuiteSettings& settings);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] ErrandResult carryOut(const Errand& errand);

private:
  void select();
  [[nodiscard]] bool passesFilters(std::string_view label) const;
  [[nodiscard]] bool hasTag(size_t index) const;
  [[nodiscard]] Outline outline(Purpose purpose) const;
  [[nodiscard]] Outcome decide(size_t position);
  [[nodiscard]] Outcome outcomeOf(const Loss& loss, size_t position) const;
  [[nodiscard]] std::string labelAt(size_t position) const;
  [[nodiscard]] std::string filterFor(size_t position);

  Target target_;
  const SuiteSettings& settings_;
  std::unique_ptr<Spec> spec_;
  std::optional<Judge> judge_;
  /// Indices of the spec's cases.
  std::vector<size_t> selected_;
  /// The selected names under `fails_without`.
  List switches_;
  bool hasSwitches_ = false;
  /// Of all the spec's cases, once a failure needs them.
  Strings sortedLabels_;
};

} // namespace graphspec::runner
