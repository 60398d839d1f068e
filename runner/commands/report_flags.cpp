#include "runner/commands/report_flags.hpp"

#include "runner/commands/output_file.hpp"
#include "runner/diagnostics/vocabulary.hpp"

#include <filesystem>
#include <set>

namespace graphspec::runner {
namespace {

constexpr size_t maxPictures = 10000;

} // namespace

std::vector<Flag> reportFlags(ReportSettings& settings) {
  const std::string_view actions = environmentVariable("GITHUB_ACTIONS");
  settings.annotatesGithub = !actions.empty() && actions != "false";
  return {
      {"--junit", "FILE", "Write the results as JUnit XML", intoOutputPath(settings.junit)},
      {"--json", "FILE", "Write the results as JSON", intoOutputPath(settings.json)},
      {"--html", "FILE", "Write the results as a web page, with pictures", intoOutputPath(settings.html)},
      {"--pictures", "N", fmt::format("The most cases that the page draws (default {})", settings.pictures),
       into(settings.pictures, 0, maxPictures)},
      {.names = "--annotations",
       .value = "KIND",
       .help = "github (the default in GitHub Actions) or none",
       .take =
           [&settings](const std::string& kind) {
             requireKnown({}, "kind of annotation", kind, std::vector<std::string_view>{"github", "none"});
             settings.annotatesGithub = kind == "github";
           },
       .values = [] { return Strings{"github", "none"}; }},
  };
}

ReportSettings withPreparedFiles(ReportSettings settings) {
  std::set<std::filesystem::path> files;
  for (std::string* path : {&settings.junit, &settings.json, &settings.html}) {
    *path = prepareOutputFile(*path);
    if (!path->empty() && !std::filesystem::is_other(*path) &&
        !files.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(*path))).second) {
      invalid({}, "two reports cannot both be written to {}", *path);
    }
  }
  return settings;
}

} // namespace graphspec::runner
