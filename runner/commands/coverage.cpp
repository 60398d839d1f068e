#include "runner/coverage/coverage.hpp"

#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/spec/registry.hpp"
#include "runner/spec/selector_keys.hpp"

#include <array>

namespace graphspec::runner {
namespace {

constexpr std::string_view coverageExamples = R"(Examples:
  graphspec coverage                                  what no spec under specs/ protects
  graphspec coverage specs/patterns --only 'gelu*'    one pattern and its rules
  my-graphspec coverage --extensions                  only what your program adds)";

struct CoverageRequest {
  Strings paths;
  Strings only;
  bool extensions = false;
  SpecSettings spec;
  PoolSettings workers;
};

Features chooseFeatures(const CoverageRequest& request) {
  Features features = featuresOf(registry());
  if (request.extensions) {
    std::erase_if(features, [builtin = featuresOf(builtinRegistry())](const Feature& feature) {
      return builtin.contains(feature);
    });
    if (features.empty()) {
      invalid({},
              "--extensions selects nothing: this program has only the built-in ops, patterns and passes");
    }
  }
  for (const std::string& glob : request.only) {
    if (std::ranges::none_of(features,
                             [&](const Feature& feature) { return matchesAny({glob}, feature.name); })) {
      invalid({}, "--only '{}' matches no pass, pattern, rule, op or option", glob);
    }
  }
  std::erase_if(features, [&](const Feature& feature) {
    return !request.only.empty() && !matchesAny(request.only, feature.name);
  });
  return features;
}

std::string describeGap(const Gap& gap) {
  constexpr auto nouns = std::to_array<std::string_view>(
      {"pass", "pattern", "rule", "option", "op", "gradient", "option", "optimizer"});
  const Strings& cases = gap.indifferentCases;
  std::string cause = gap.feature.kind == Feature::Kind::Gradient
                          ? "no case with gradients = true goes through it"
                          : "no case uses it";
  if (!cases.empty()) {
    cause = cases.size() == 1 ? fmt::format("{} uses it, but passes without it", cases[0])
                              : fmt::format("{} and {} use it, but pass without it", cases[0],
                                            counted(cases.size() - 1, "more case"));
  }
  return fmt::format("{:9} {}: {}\n", nouns.at(std::to_underlying(gap.feature.kind)), gap.feature.name,
                     printableName(cause));
}

ExitStatus printCoverage(const CoverageRequest& request) {
  const Features features = chooseFeatures(request);
  const std::vector<Target> targets = discover(request.paths.empty() ? Strings{"specs"} : request.paths);
  const Coverage coverage = measureCoverage(targets, features, request.spec, request.workers);
  std::ranges::for_each(coverage.invalidSpecs, printError);
  std::ranges::for_each(coverage.losses, printError);
  for (const std::string& name : coverage.failingCases) {
    printError({Span(), fmt::format("{} fails as it is, so it protects nothing", name)});
  }
  const bool anyFault = !coverage.losses.empty() || !coverage.failingCases.empty();
  if (coverage.passingCases == 0 && !anyFault && coverage.invalidSpecs.empty()) {
    invalid({}, "coverage needs cases that run on the graphspec engine, and there are none");
  }
  for (const Gap& gap : coverage.gaps) {
    printOut(describeGap(gap));
  }
  printOut(fmt::format("{} of {} unprotected, by {}\n", coverage.gaps.size(),
                       counted(features.size(), "feature"), counted(coverage.passingCases, "passing case")));
  if (!coverage.invalidSpecs.empty()) {
    return ExitStatus::Invalid;
  }
  return anyFault || !coverage.gaps.empty() ? ExitStatus::Failure : ExitStatus::Success;
}

} // namespace

Command coverageCommand() {
  const auto request = std::make_shared<CoverageRequest>();
  Command command{.name = "coverage",
                  .help = "List the passes, rules, ops and options that no spec protects",
                  .examples = coverageExamples,
                  .run = [request] { return printCoverage(*request); }};
  command.add({
      {.names = "PATH",
       .help = "Specs, folders of them, or backend-test folders (default specs)",
       .take = into(request->paths),
       .repeats = true},
      {.names = "--only",
       .value = "GLOB",
       .help = "Look only at what has such a name",
       .take = into(request->only),
       .repeats = true},
      {"--extensions", "", "Look only at what is not built in", into(request->extensions)},
      jobsFlag(request->workers.workers),
  });
  command.add(limitFlags(request->workers.limits, request->spec.tools));
  command.add(specFlags(request->spec));
  return command;
}

} // namespace graphspec::runner
