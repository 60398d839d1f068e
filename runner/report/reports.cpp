#include "runner/report/reports.hpp"

#include "engine/support/file.hpp"
#include "runner/report/gallery.hpp"
#include "runner/report/github.hpp"
#include "runner/report/json_report.hpp"
#include "runner/report/junit.hpp"
#include "runner/report/page.hpp"

#include <chrono>

namespace graphspec::runner {
namespace {

Status statusOf(Verdict verdict) {
  return verdict == Verdict::Passed    ? Status::Passed
         : verdict == Verdict::Skipped ? Status::Skipped
                                       : Status::Failed;
}

} // namespace

struct Reports::State {
  ReportSettings settings;
  Rerun rerun;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  StatusCounts counts;
  std::optional<JunitReport> junit;
  std::optional<JsonReport> json;
  std::optional<Gallery> gallery;
  std::optional<GithubAnnotations> github;

  void add(const ReportEntry& entry) {
    counts.add(entry.status);
    if (junit) {
      junit->add(entry);
    }
    if (json) {
      json->add(entry);
    }
    if (github) {
      github->add(entry);
    }
  }
};

Reports::Reports(ReportSettings settings, const SuiteSettings& suite, Rerun rerun)
    : state_(std::make_unique<State>(std::move(settings), std::move(rerun))) {
  State& state = *state_;
  if (!state.settings.junit.empty()) {
    state.junit.emplace();
  }
  // The page shows the JSON report.
  if (!state.settings.json.empty() || !state.settings.html.empty()) {
    state.json.emplace();
  }
  if (!state.settings.html.empty()) {
    state.gallery.emplace(suite, state.settings.pictures);
  }
  if (state.settings.annotatesGithub) {
    state.github.emplace();
  }
}

Reports::~Reports() = default;

void Reports::add(const TargetResult& result) {
  State& state = *state_;
  if (result.invalid) {
    state.add({.spec = result.path,
               .name = result.path,
               .status = Status::Invalid,
               .failures = {&*result.invalid, 1}});
  }
  for (const CaseResult& each : result.cases) {
    if (state.json && !each.onnxRuntimeVersion.empty()) {
      state.json->setOnnxRuntimeVersion(each.onnxRuntimeVersion);
    }
    if (state.gallery) {
      state.gallery->offer(state.counts.total(), result.path, each);
    }
    const bool showsRerun = each.verdict == Verdict::Failed && state.settings.writesFiles();
    state.add({.spec = result.path,
               .name = each.name,
               .status = statusOf(each.verdict),
               .reason = each.reason,
               .seconds = each.seconds,
               .failures = each.failures,
               .rerun = showsRerun ? state.rerun(result.path, each) : ""});
  }
}

void Reports::finish(bool interrupted) {
  State& state = *state_;
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - state.start).count();
  state.github.reset();
  if (state.junit) {
    writeFile(state.settings.junit, state.junit->finish(state.counts, seconds));
  }
  const std::string results = state.json ? state.json->finish(state.counts, seconds, interrupted) : "";
  if (!state.settings.json.empty()) {
    writeFile(state.settings.json, results);
  }
  if (state.gallery) {
    const std::string rest =
        fmt::format(R"(,"budget":{},"pictures":{}}})", state.settings.pictures, state.gallery->draw());
    writeFile(state.settings.html, htmlPage(R"({"results":)" + results + rest));
  }
}

} // namespace graphspec::runner
