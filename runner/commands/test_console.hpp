#pragma once

#include "runner/commands/command.hpp"
#include "runner/commands/progress.hpp"
#include "runner/suite/suite.hpp"

namespace graphspec::runner {

/// The command that runs a failed case alone.
[[nodiscard]] std::string rerunCommand(const SuiteSettings& settings, const std::string& path,
                                       const CaseResult& failed);

/// What `test` prints as results come, and their counts.
class TestConsole {
public:
  TestConsole(const SuiteSettings& settings, size_t slowestShown);

  void showResult(const TargetResult& result);
  /// For `--list`.
  void showNames(const TargetResult& result);
  void showGoldens(const std::vector<GoldenNotice>& notices);
  void showProgress(const Tally& tally);
  void showNote(std::string_view text);
  /// A `Reviewer`, which reads its answers from standard input.
  [[nodiscard]] bool ask(const std::string& section, const std::string& diff);
  /// Takes the bar away, for others to print.
  void endProgress() { bar_.erase(); }
  /// The slowest cases, and then the last line.
  void showSummary(bool isSuccess);

  [[nodiscard]] bool sawNothing() const { return counts_.empty() && invalid_ == 0; }
  [[nodiscard]] ExitStatus status() const;

private:
  void print(std::string_view text);
  void showInvalid(const TargetResult& result);
  [[nodiscard]] std::string heading(Colour colour, std::string_view word, std::string_view name) const;

  const SuiteSettings& settings_;
  size_t slowestShown_;
  Style style_;
  ProgressBar bar_;
  std::map<Verdict, size_t> counts_;
  size_t invalid_ = 0;
  bool sawUnowned_ = false;
  std::multimap<double, std::string, std::greater<>> slowest_;
  /// Once the reviewer has answered for all that is left.
  std::optional<bool> standingAnswer_;
};

} // namespace graphspec::runner
