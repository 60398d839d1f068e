#include "runner/commands/test_round.hpp"

#include "runner/commands/output.hpp"
#include "runner/commands/report_flags.hpp"
#include "runner/commands/test_console.hpp"
#include "runner/suite/failure_record.hpp"
#include "runner/suite/golden_owners.hpp"
#include "runner/workers/interrupt.hpp"

#include <fmt/ranges.h>

namespace graphspec::runner {
namespace {

class TestRound {
public:
  explicit TestRound(const TestRequest& request)
      : request_(request), suite_(request.suite), console_(request.suite, request.slowest),
        reports_(request.list ? ReportSettings() : withPreparedFiles(request.reports), request.suite,
                 std::bind_front(rerunCommand, std::cref(request.suite))) {}

  ExitStatus run(std::optional<std::vector<Target>> targets) {
    bool interrupted = false;
    try {
      const Selection selection = targets ? Selection{.targets = std::move(*targets)} : select();
      if (request_.list) {
        suite_.list(selection, std::bind_front(&TestConsole::showNames, &console_));
      } else {
        runCases(selection);
      }
    } catch (const Interrupted&) {
      interrupted = true;
    }
    return conclude(interrupted);
  }

private:
  Selection select() {
    if (request_.onlyFailed) {
      // Shards are cut from the whole suite.
      const bool needsAll = !request_.paths.empty() || request_.shard.count > 1;
      Narrowed failed = narrow(suite_, discover(needsAll ? request_.pathsOrDefault() : failures_.paths()),
                               request_.shard, std::bind_front(&FailureRecord::hasFailed, &failures_));
      if (failed.wanted > 0) {
        return adopt(std::move(failed));
      }
      console_.showNote("none of these cases failed when it last ran, so all are selected");
    }
    std::vector<Target> targets = discover(request_.pathsOrDefault());
    if (request_.shard.count == 1) {
      return {.targets = std::move(targets)};
    }
    return adopt(narrow(suite_, std::move(targets), request_.shard, [](auto&&...) { return true; }));
  }

  Selection adopt(Narrowed narrowed) {
    suiteHasCases_ = narrowed.wanted > 0;
    return std::move(narrowed.selection);
  }

  void runCases(const Selection& selection) {
    SuiteObserver observer{.report = [&](const TargetResult& result) {
      console_.showResult(result);
      reports_.add(result);
      failures_.note(result);
    }};
    if (isTerminal(stdout)) {
      observer.progress = std::bind_front(&TestConsole::showProgress, &console_);
    }
    if (request_.review) {
      observer.review = std::bind_front(&TestConsole::ask, &console_);
    }
    suite_.run(selection, observer);
    throwIfInterrupted();
    if (request_.shard.number == 1 && (!request_.onlyFailed || request_.suite.prune)) {
      std::vector<GoldenNotice> unowned = findUnownedFiles(request_.pathsOrDefault());
      if (request_.suite.prune) {
        pruneGoldens(unowned);
      }
      console_.showGoldens(unowned);
    }
  }

  [[nodiscard]] std::string explainEmptySelection() const {
    const SuiteSettings& suite = request_.suite;
    const std::string paths = fmt::to_string(fmt::join(request_.pathsOrDefault(), ", "));
    if (suite.filters.empty() && suite.tags.empty()) {
      return fmt::format("no case is selected: there is no spec or backend-test folder in {}", paths);
    }
    return fmt::format("no case is selected in {}; --list shows the cases{}", paths,
                       suite.filters.empty() ? ""
                                             : ", and a filter must match a whole name, as '*relu*' does");
  }

  ExitStatus conclude(bool interrupted) {
    console_.endProgress();
    failures_.save();
    reports_.finish(interrupted);
    ExitStatus status = console_.status();
    if (interrupted) {
      console_.showNote("interrupted; these are the cases that had finished");
      status = ExitStatus::Failure;
    } else if (console_.sawNothing() && !suiteHasCases_) {
      printError({Span(), explainEmptySelection()});
      status = ExitStatus::Invalid;
    } else if (request_.suite.failFast && status != ExitStatus::Success && !request_.list) {
      console_.showNote("--fail-fast stopped at the first failure");
    }
    if (!request_.list) {
      console_.showSummary(status == ExitStatus::Success);
    }
    return status;
  }

  const TestRequest& request_;
  Suite suite_;
  TestConsole console_;
  Reports reports_;
  FailureRecord failures_;
  /// Even if this shard has none.
  bool suiteHasCases_ = false;
};

} // namespace

ExitStatus runTestRound(const TestRequest& request, std::optional<std::vector<Target>> targets) {
  return TestRound(request).run(std::move(targets));
}

} // namespace graphspec::runner
