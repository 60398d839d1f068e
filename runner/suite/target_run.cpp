#include "runner/suite/target_run.hpp"

#include "runner/suite/golden_owners.hpp"
#include "runner/workers/bytes.hpp"

#include <ranges>

namespace graphspec::runner {

TargetRun::TargetRun(const Target& target, const std::vector<size_t>* positions, Purpose purpose,
                     const SuiteSettings& settings)
    : target_(target), positions_(positions), purpose_(purpose), settings_(settings) {
  if (positions != nullptr && positions->empty()) {
    end_ = 1;
  }
}

size_t TargetRun::available() const {
  const bool switchesWait = settings_.update && (!casesHaveEnded() || !recordings_.empty());
  const size_t limit = switchesWait ? std::min(firstSwitch_, end_) : end_;
  return returned_.size() + (limit - std::min(next_, limit));
}

size_t TargetRun::take() {
  return returned_.empty() ? next_++ : returned_.extract(returned_.begin()).value();
}

Errand TargetRun::errandFor(size_t turn) const {
  Errand errand{.target = target_, .purpose = purpose_};
  if (turn > 0) {
    errand.position = positions_ == nullptr ? turn - 1 : (*positions_)[turn - 1];
  }
  if (const auto loss = losses_.find(turn); loss != losses_.end()) {
    errand.loss = loss->second;
  }
  return errand;
}

void TargetRun::giveBack(size_t turn) {
  if (turn < end_) {
    returned_.insert(turn);
  }
}

void TargetRun::lose(size_t turn, Loss loss) {
  // Only a worker may load the spec, so it takes one to name the case.
  if (turn > 0 && purpose_ == Purpose::Run && !losses_.contains(turn)) {
    losses_.emplace(turn, std::move(loss));
    giveBack(turn);
  } else {
    accept(turn, {.invalid = Diagnostic(Span(), fmt::format("{}: {}", target_.path, loss.describe()))});
  }
}

void TargetRun::accept(size_t turn, ErrandResult result) {
  if (turn >= end_) {
    return;
  }
  if (turn > ended_) {
    early_.emplace(turn, encode(result));
    return;
  }
  absorb(std::move(result));
  while (!early_.empty() && early_.begin()->first == ended_) {
    absorb(decode<ErrandResult>(early_.extract(early_.begin()).mapped()));
  }
}

void TargetRun::endAt(size_t turn) {
  end_ = turn;
  returned_.erase(returned_.lower_bound(turn), returned_.end());
  early_.erase(early_.lower_bound(turn), early_.end());
}

void TargetRun::open(Outline outline) {
  outline_ = std::move(outline);
  results_ = ResultStore(outline_.specName);
  if (positions_ == nullptr) {
    firstSwitch_ = 1 + outline_.cases;
    endAt(firstSwitch_ + outline_.switches);
  } else {
    firstSwitch_ =
        1 + static_cast<size_t>(std::ranges::lower_bound(*positions_, outline_.cases) - positions_->begin());
    endAt(1 + positions_->size());
  }
}

void TargetRun::absorb(ErrandResult result) {
  ++ended_;
  if (result.invalid) {
    invalid_ = std::move(result.invalid);
    failed_ = true;
    recordings_.clear();
    endAt(ended_);
    return;
  }
  if (result.outline) {
    open(std::move(*result.outline));
    return;
  }
  failed_ = failed_ || result.verdict->verdict == Verdict::Failed;
  if (failed_ && settings_.failFast) {
    endAt(ended_);
  }
  for (Recording& recording : result.recordings) {
    recordings_.emplace(resultCount_, std::move(recording));
  }
  results_.add(std::move(*result.verdict));
  ++resultCount_;
}

void TargetRun::record(const Reviewer& review) {
  // A switch records nothing, so this happens once.
  update_ = updateGoldens(outline_.specName, std::exchange(recordings_, {}), review);
  failed_ = failed_ || !update_.failures.empty();
}

void TargetRun::abandon() {
  // A result means nothing without the outline.
  while (ended_ > 0 && !early_.empty()) {
    const auto result = early_.extract(early_.begin());
    ended_ = result.key();
    absorb(decode<ErrandResult>(result.mapped()));
  }
  endAt(ended_);
  // Its unfinished cases might have shown the spec to be invalid.
  outline_.unowned.clear();
}

void TargetRun::report(const Reporter& reporter) && {
  if (invalid_) {
    reporter({.path = target_.path, .invalid = invalid_, .sources = std::move(outline_.sources)});
    return;
  }
  if (settings_.prune) {
    pruneGoldens(outline_.unowned);
  }
  TargetResult piece{
      .path = target_.path, .goldens = std::move(update_.notices), .sources = std::move(outline_.sources)};
  piece.goldens.append_range(outline_.unowned | std::views::as_rvalue);
  std::ranges::stable_sort(piece.goldens, {}, &GoldenNotice::path);
  size_t number = 0;
  std::move(results_).drain([&](std::vector<CaseResult> cases) {
    for (CaseResult& each : cases) {
      const auto [first, last] = update_.failures.equal_range(number++);
      for (auto& [owner, failure] : std::ranges::subrange(first, last)) {
        each.verdict = Verdict::Failed;
        each.failures.push_back(std::move(failure));
      }
    }
    piece.cases = std::move(cases);
    reporter(std::exchange(piece, {.path = target_.path}));
  });
}

} // namespace graphspec::runner
