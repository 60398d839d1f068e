#pragma once

#include "runner/commands/command.hpp"
#include "runner/report/reports.hpp"
#include "runner/suite/narrow.hpp"

namespace graphspec::runner {

struct TestRequest {
  Strings paths;
  SuiteSettings suite;
  ReportSettings reports;
  Shard shard;
  size_t slowest = 0;
  bool list = false;
  bool review = false;
  bool onlyFailed = false;
  bool watch = false;

  [[nodiscard]] Strings pathsOrDefault() const { return paths.empty() ? Strings{"specs"} : paths; }
};

/// One run of `test`, from selecting cases to the last line. `--watch` makes many, and gives each
/// the targets that have changed.
[[nodiscard]] ExitStatus runTestRound(const TestRequest& request, std::optional<std::vector<Target>> targets);

} // namespace graphspec::runner
