#pragma once

#include "runner/check/check.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/suite/results.hpp"
#include "runner/workers/task.hpp"

// What the suite and its workers say to each other. A task is a list of errands.
namespace graphspec::runner {

enum class Purpose : uint8_t { List, Run };

/// The least that a worker is asked to do, and so the most that a crash can spoil.
struct Errand {
  Target target;
  Purpose purpose = Purpose::Run;
  /// Among the target's selected cases, and then its selected names under `fails_without`.
  /// Unset asks for the outline.
  std::optional<size_t> position;
  /// What running the case did to a worker. The next one only reports it.
  std::optional<Loss> loss;
};

/// What loading a target tells.
struct Outline {
  std::string specName;
  size_t cases = 0;
  size_t switches = 0;
  std::vector<GoldenNotice> unowned;
  Strings sources;
};

/// At most one of the optionals is set.
struct ErrandResult {
  std::optional<Diagnostic> invalid;
  std::optional<Outline> outline;
  std::optional<CaseResult> verdict;
  std::vector<Recording> recordings;
};

/// The results of a task's first errands. A worker leaves the rest if they are better shared out.
struct BatchResult {
  std::vector<ErrandResult> results;
  double seconds = 0;
};

} // namespace graphspec::runner
