#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/fuzz/campaign.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/triage/failure_file.hpp"
#include "runner/workers/interrupt.hpp"

#include <chrono>

namespace graphspec::runner {
namespace {

constexpr std::string_view fuzzExamples = R"(Examples:
  graphspec fuzz --time 600 --seed 7
  graphspec fuzz --count 5000 --engine onnxruntime --output-dir found
  graphspec fuzz --set options.outline=true)";

constexpr double defaultFuzzSeconds = 10;
constexpr double maxFuzzSeconds = 1e9;

std::string summaryOf(const fuzz::Campaign& campaign, double seconds) {
  using enum fuzz::Screening;
  std::string text;
  for (const fuzz::FoundFault& fault : campaign.faults()) {
    text += fmt::format("{}: {}\n", fault.path, counted(fault.models, "model"));
  }
  const uint64_t checked = campaign.count(Passed) + campaign.count(Failed);
  text += fmt::format("{} checked in {:.1f} s: {} failed, from {}", counted(checked, "model"), seconds,
                      campaign.count(Failed), counted(campaign.faults().size(), "cause"));
  for (const auto& [screening, word] : {std::pair(Unsupported, "unsupported"),
                                        {Invalid, "invalid"},
                                        {IllConditioned, "ill-conditioned"},
                                        {Unverifiable, "unverifiable"}}) {
    text += campaign.count(screening) == 0 ? "" : fmt::format("; {} {}", campaign.count(screening), word);
  }
  return text + '\n';
}

ExitStatus runCampaign(fuzz::CampaignSettings settings) {
  settings.seconds = settings.seconds > 0 ? settings.seconds
                     : settings.count > 0 ? maxFuzzSeconds
                                          : defaultFuzzSeconds;
  settings.count = settings.count > 0 ? settings.count : UINT64_MAX;
  if (isFile(settings.folder)) {
    invalid({}, "--output-dir needs a folder, and '{}' is none", settings.folder);
  }
  const Style style(stdout);
  const std::string failed = style.paint(Colour::Red, "FAIL");
  fuzz::Campaign campaign(
      settings,
      {.onFault =
           [&](const fuzz::FoundFault& fault) {
             printOut(fmt::format("{} {}\n{}\n", failed, fault.path,
                                  describeFailure(fault.failure, fault.path, style)));
           },
       .onTrouble = [&](const std::string& text) { printOut(fmt::format("{} {}\n\n", failed, text)); }});
  const auto start = std::chrono::steady_clock::now();
  try {
    campaign.run();
  } catch (const Interrupted&) {
    printOut("interrupted\n");
  }
  printOut(
      summaryOf(campaign, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()));
  using enum fuzz::Screening;
  return campaign.count(Failed) > 0   ? ExitStatus::Failure
         : campaign.count(Passed) > 0 ? ExitStatus::Success
                                      : ExitStatus::Invalid;
}

} // namespace

Command fuzzCommand() {
  const auto settings = std::make_shared<fuzz::CampaignSettings>();
  settings->folder = "fuzz-failures";
  settings->pool.limits.seconds = 30;
  settings->pool.spansRanks = true;
  Command command{.name = "fuzz",
                  .help = "Test random models, and write a reduced spec for each cause of failure",
                  .examples = fuzzExamples,
                  .run = [settings] { return runCampaign(*settings); },
                  .spansRanks = true};
  command.add({
      {"--seed", "N", "Picks the models (default 0)", into(settings->seed, 0, UINT64_MAX)},
      {"--count", "N", "Stop after this many models", into(settings->count, 1, UINT64_MAX)},
      {"--time", "S", "Stop after this many seconds (default 10, unless --count is given)",
       into(settings->seconds, 0.001, maxFuzzSeconds)},
      {"--output-dir", "DIR", "Where specs go (default fuzz-failures)", intoPath(settings->folder)},
      jobsFlag(settings->pool.workers),
  });
  command.add(limitFlags(settings->pool.limits, settings->spec.tools));
  command.add(specFlags(settings->spec));
  return command;
}

} // namespace graphspec::runner
