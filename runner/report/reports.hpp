#pragma once

#include "runner/suite/results.hpp"
#include "runner/suite/settings.hpp"

namespace graphspec::runner {

/// An empty path asks for no such report.
struct ReportSettings {
  std::string junit;
  std::string json;
  std::string html;
  /// How many cases the HTML report draws, at most.
  size_t pictures = 100;
  bool annotatesGithub = false;

  [[nodiscard]] bool writesFiles() const { return !junit.empty() || !json.empty() || !html.empty(); }
};

/// Every report of one run. With none asked for, it keeps nothing.
class Reports {
public:
  /// The command that runs a failed case of a target alone.
  using Rerun = std::function<std::string(const std::string& path, const CaseResult&)>;

  /// Make it before the run prints anything.
  Reports(ReportSettings settings, const SuiteSettings& suite, Rerun rerun);
  Reports(const Reports&) = delete;
  Reports& operator=(const Reports&) = delete;
  ~Reports();

  /// In the run's order. One target may come in several pieces.
  void add(const TargetResult& result);
  /// Prints the annotations and replaces the files.
  void finish(bool interrupted);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace graphspec::runner
