#include "runner/report/gallery.hpp"

#include "runner/report/json_text.hpp"
#include "runner/report/pictures/draw_case.hpp"
#include "runner/suite/backend_test.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/workers/interrupt.hpp"
#include "runner/workers/pool.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace graphspec::runner {
namespace {

constexpr double secondsToDraw = 30;

std::string noPictures(std::string_view cause) { return jsonText({{"fault", cause}}); }

} // namespace

void Gallery::offer(size_t position, const std::string& path, const CaseResult& result) {
  if (!result.index) {
    return;
  }
  if (result.verdict == Verdict::Failed) {
    const size_t turn = !failed_.empty() && failed_.back().path == path ? failed_.back().turn + 1 : 0;
    if (turn < budget_) {
      failed_.push_back({position, path, *result.index, result.failures, turn});
    }
  } else if (result.verdict == Verdict::Passed && passed_.size() <= budget_) {
    passed_.push_back({position, path, *result.index});
  }
}

std::vector<Gallery::Candidate> Gallery::choose() {
  std::vector<Candidate> chosen = std::move(failed_);
  if (chosen.size() + passed_.size() <= budget_) {
    chosen.append_range(passed_ | std::views::as_rvalue);
  }
  std::ranges::stable_sort(chosen, {}, &Candidate::turn);
  chosen.resize(std::min(chosen.size(), budget_));
  std::ranges::sort(chosen, {}, &Candidate::position);
  return chosen;
}

std::string Gallery::drawInWorker(const Candidate& candidate) try {
  const bool isBackendTest = isFolder(candidate.path);
  if (loadedPath_ != candidate.path) {
    loaded_ = specOf({candidate.path, isBackendTest}, settings_.spec);
    loadedPath_ = candidate.path;
  }
  if (candidate.index >= loaded_->caseCount()) {
    return noPictures("the spec has changed since it ran");
  }
  return drawCase(isBackendTest ? readOnFirstDataSet(*loaded_) : loaded_->readCase(candidate.index),
                  candidate.failures);
} catch (const std::exception& error) {
  return noPictures(error.what());
}

std::string Gallery::draw() {
  const std::vector<Candidate> chosen = choose();
  std::vector<std::string> pictures(chosen.size(), noPictures("the run was interrupted"));
  const WorkerLimits limits{.seconds = std::min(settings_.limits.seconds, secondsToDraw),
                            .bytes = settings_.limits.bytes};
  try {
    forEachInWorkers(
        chosen.size(), {.workers = settings_.jobs, .limits = limits},
        [&](size_t index) { return drawInWorker(chosen[index]); },
        [&](size_t index, const Answer& answer) {
          pictures[index] = answer ? *answer : noPictures("drawing " + answer.error().describe());
        });
  } catch (const Interrupted&) { // NOLINT(bugprone-empty-catch): the page is still worth writing.
  }
  for (size_t index = 0; index < chosen.size(); ++index) {
    pictures[index] = fmt::format("\n\"{}\":{}", chosen[index].position, pictures[index]);
  }
  return fmt::format("{{{}}}", fmt::join(pictures, ","));
}

} // namespace graphspec::runner
