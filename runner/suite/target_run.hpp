#pragma once

#include "runner/suite/errand.hpp"
#include "runner/suite/golden_update.hpp"
#include "runner/suite/result_store.hpp"
#include "runner/suite/suite.hpp"

#include <set>

namespace graphspec::runner {

/// The parent's view of one target. Its errands are numbered as turns: 0 for the outline, and then
/// one for each result. They may end in any order, but take effect in the order of their turns, so
/// that `-j` cannot change what is reported.
class TargetRun {
public:
  /// `positions` narrows the selected cases, unless it is null.
  TargetRun(const Target& target, const std::vector<size_t>* positions, Purpose purpose,
            const SuiteSettings& settings);

  /// How many errands could be handed out now.
  [[nodiscard]] size_t available() const;
  /// Gives the turn of one of them.
  [[nodiscard]] size_t take();
  [[nodiscard]] Errand errandFor(size_t turn) const;

  /// Each turn that was taken comes back through one of these.
  void accept(size_t turn, ErrandResult result);
  void lose(size_t turn, Loss loss);
  void giveBack(size_t turn);

  /// Whether the next thing to do is `record`. The names under `fails_without` wait for it.
  [[nodiscard]] bool awaitsRecording() const { return !recordings_.empty() && casesHaveEnded(); }
  void record(const Reviewer& review);

  [[nodiscard]] bool isFinished() const { return ended_ >= end_ && recordings_.empty(); }
  [[nodiscard]] bool hasFailed() const { return failed_; }
  [[nodiscard]] double fractionDone() const {
    return static_cast<double>(ended_) / static_cast<double>(end_);
  }
  /// Takes whatever results there are as all that there will be.
  void abandon();
  void report(const Reporter& reporter) &&;

private:
  [[nodiscard]] bool casesHaveEnded() const { return ended_ >= std::min(firstSwitch_, end_); }
  void absorb(ErrandResult result);
  void open(Outline outline);
  void endAt(size_t turn);

  const Target& target_;
  const std::vector<size_t>* positions_;
  Purpose purpose_;
  const SuiteSettings& settings_;
  Outline outline_;

  /// The turns before `ended_` have taken effect, and those before `next_` have been taken.
  size_t ended_ = 0;
  size_t next_ = 0;
  /// Until there is an outline, these guess at one case, which spares most specs a second task.
  size_t firstSwitch_ = 2;
  size_t end_ = 2;
  /// Turns to take again, and what the last try did to its worker.
  std::set<size_t> returned_;
  std::map<size_t, Loss> losses_;
  /// Encoded results that wait for an earlier turn.
  std::map<size_t, std::string> early_;

  std::optional<Diagnostic> invalid_;
  bool failed_ = false;
  ResultStore results_;
  size_t resultCount_ = 0;
  RecordingsByCase recordings_;
  GoldenUpdate update_;
};

} // namespace graphspec::runner
