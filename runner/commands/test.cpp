#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/report_flags.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/commands/test_round.hpp"
#include "runner/suite/watcher.hpp"
#include "runner/workers/ranks.hpp"

namespace graphspec::runner {
namespace {

constexpr std::string_view testExamples = R"(Examples:
  graphspec test specs/inplace --filter '*relu*'
  graphspec test specs --set options.inplace=false
  graphspec test specs/inplace/chain.toml --update)";

void refuseClashes(const TestRequest& request) {
  const SuiteSettings& suite = request.suite;
  if (request.list && (suite.update || suite.prune)) {
    invalid({}, "--list runs nothing, so it cannot go with --update, --review or --prune");
  }
  if (request.list && request.reports.writesFiles()) {
    invalid({}, "--list runs nothing, so it has no results to report");
  }
  if (suite.prune && !suite.spec.overrides.empty()) {
    invalid({}, "--set and --engine can change which goldens are owned, so they cannot go with --prune");
  }
  if (request.watch && (request.list || request.onlyFailed || request.shard.count > 1)) {
    invalid({}, "--watch runs what has changed, so it cannot go with --list, --failed or --shard");
  }
  if (request.watch && isOneOfSeveralRanks()) {
    invalid({}, "--watch cannot run under mpirun");
  }
}

[[noreturn]] void watchTests(const TestRequest& request) {
  Watcher watcher(request.pathsOrDefault(), request.suite);
  while (true) {
    std::ignore = runTestRound(request, watcher.nextChanged());
    printOut("watching for changes; Ctrl-C ends it\n\n");
  }
}

ExitStatus runTests(TestRequest& request) {
  request.suite.update = request.suite.update || request.review;
  refuseClashes(request);
  if (request.watch) {
    watchTests(request);
  }
  return runTestRound(request, std::nullopt);
}

} // namespace

Command testCommand() {
  const auto request = std::make_shared<TestRequest>();
  SuiteSettings& suite = request->suite;
  Command command{.name = "test",
                  .help = "Run specs",
                  .examples = testExamples,
                  .run = [request] { return runTests(*request); },
                  .spansRanks = true};
  command.add({
      {.names = "PATH",
       .help = "Specs, folders of them, or backend-test folders (default specs)",
       .take = into(request->paths),
       .repeats = true},
      jobsFlag(suite.jobs),
      {.names = "--filter",
       .value = "GLOB",
       .help = "Run only the cases whose names match",
       .take = into(suite.filters),
       .repeats = true},
      {.names = "--tag",
       .value = "TAG",
       .help = "Run only the cases with any of these tags",
       .take = into(suite.tags),
       .repeats = true},
      {"--list", "", "Name the cases, and run none", into(request->list)},
      {"--shard", "I/N", "Run only the Ith of N equal parts of the cases",
       [request](const std::string& text) { request->shard = Shard::parse(text); }},
      {"--failed", "", "Run only the cases that failed when they last ran, or all if none did",
       into(request->onlyFailed)},
      {"--fail-fast", "", "Stop at the first failure", into(suite.failFast)},
      {"--watch", "", "Run a spec again whenever it, its model, its data or its goldens change",
       into(request->watch)},
      {"--slowest", "N", "Name the N slowest cases", into(request->slowest, 1, 1'000'000)},
      {"--update", "", "Write the golden files", into(suite.update)},
      {"--review", "", "Show each change to a golden file, and ask whether to write it",
       into(request->review)},
      {"--prune", "", "Remove the golden files and sections that no case owns", into(suite.prune)},
  });
  command.add(limitFlags(suite.limits, suite.spec.tools));
  command.add(reportFlags(request->reports));
  command.add(specFlags(suite.spec));
  return command;
}

} // namespace graphspec::runner
