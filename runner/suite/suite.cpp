#include "runner/suite/suite.hpp"

#include "runner/suite/batch_server.hpp"
#include "runner/suite/target_run.hpp"
#include "runner/workers/interrupt.hpp"

#include <deque>

namespace graphspec::runner {
namespace {

/// How far workers may get ahead of the first target that is not yet reported.
constexpr size_t maxOpenTargets = 2048;
constexpr size_t maxErrandsInTask = 256;
/// Its outline and its first case.
constexpr size_t errandsOfNewTarget = 2;

/// One pass over a selection: hands errands to the pool, and reports targets in order.
class Dispatcher {
public:
  Dispatcher(Pool& pool, uint64_t& nextTicket, const SuiteSettings& settings, const Selection& selection,
             Purpose purpose, const SuiteObserver& observer)
      : pool_(pool), nextTicket_(nextTicket), settings_(settings), selection_(selection), purpose_(purpose),
        observer_(observer), end_(selection.targets.size()) {}

  void run() {
    try {
      while (first_ < end_) {
        while (pool_.hasRoom() && submitTask()) {
        }
        receive(pool_.next());
        reportFinished();
        showProgress();
      }
    } catch (const Interrupted&) {
      for (size_t target = first_; isOpen(target); ++target) {
        runOf(target).abandon();
      }
      reportFinished();
      throw;
    }
  }

private:
  struct Turn {
    size_t target;
    size_t number;
  };
  using Task = std::vector<Turn>;

  [[nodiscard]] size_t firstUnopened() const { return first_ + open_.size(); }
  [[nodiscard]] bool isOpen(size_t target) const {
    return first_ <= target && target < std::min(firstUnopened(), end_);
  }
  [[nodiscard]] bool canOpen() const { return firstUnopened() < end_ && open_.size() < maxOpenTargets; }
  [[nodiscard]] TargetRun& runOf(size_t target) { return open_[target - first_]; }

  /// To call whenever a target's state may have changed.
  void reconsider(size_t target) {
    if (isOpen(target) && runOf(target).available() > 0) {
      ready_.insert(target);
    } else {
      ready_.erase(target);
    }
    if (isOpen(target) && runOf(target).hasFailed() && settings_.failFast && purpose_ == Purpose::Run) {
      end_ = target + 1;
      ready_.erase(ready_.upper_bound(target), ready_.end());
    }
  }

  [[nodiscard]] bool isUnderWay(size_t target) const {
    return std::ranges::any_of(tasks_, [&](const auto& task) { return task.second.back().target == target; });
  }

  /// A worker keeps to its spec, whose models and references it has at hand, and joins another's
  /// only when there is none left to start.
  std::optional<size_t> chooseTarget(bool mayJoin) {
    if (warm_ && ready_.contains(*warm_)) {
      return std::exchange(warm_, std::nullopt);
    }
    const auto idle = std::ranges::find_if(ready_, [&](size_t target) { return !isUnderWay(target); });
    if (idle != ready_.end()) {
      return *idle;
    }
    if (canOpen()) {
      const size_t target = firstUnopened();
      open_.emplace_back(selection_.targets[target],
                         selection_.positions.empty() ? nullptr : &selection_.positions[target], purpose_,
                         settings_);
      return target;
    }
    return mayJoin && !ready_.empty() ? std::optional(*ready_.begin()) : std::nullopt;
  }

  bool submitTask() {
    // Near the end, tasks shrink so that every worker has some.
    size_t known = (end_ - std::min(firstUnopened(), end_)) * errandsOfNewTarget;
    for (const size_t target : ready_) {
      known += runOf(target).available();
    }
    const size_t size = std::clamp<size_t>(known / (2 * pool_.size()), 1, taskSize_);
    Task task;
    std::vector<Errand> errands;
    while (task.size() < size) {
      const std::optional<size_t> target = chooseTarget(task.empty());
      if (!target) {
        break;
      }
      for (TargetRun& run = runOf(*target);
           run.available() > 0 && (task.size() < size || task.back().number == 0);) {
        task.push_back({.target = *target, .number = run.take()});
        errands.push_back(run.errandFor(task.back().number));
      }
      reconsider(*target);
    }
    if (task.empty()) {
      return false;
    }
    pool_.submit(nextTicket_, encode(errands));
    tasks_.emplace(nextTicket_++, std::move(task));
    return true;
  }

  void receive(Finished finished) {
    const auto entry = tasks_.extract(finished.ticket);
    if (entry.empty()) {
      return;
    }
    const Task& task = entry.mapped();
    Answer& answer = finished.answer;
    BatchResult batch = answer ? decode<BatchResult>(*answer) : BatchResult();
    for (size_t step = 0; step < task.size(); ++step) {
      const auto [target, turn] = task[step];
      if (!isOpen(target)) {
        continue;
      }
      if (step < batch.results.size()) {
        count(batch.results[step]);
        runOf(target).accept(turn, std::move(batch.results[step]));
        warm_ = target;
      } else if (!answer && step == answer.error().step) {
        runOf(target).lose(turn, answer.error());
      } else {
        runOf(target).giveBack(turn);
      }
      reconsider(target);
    }
    const auto done = static_cast<double>(batch.results.size());
    const double fitting = done * std::min(2.0, batchTime.count() / std::max(batch.seconds, 1e-9));
    taskSize_ = std::clamp<size_t>(static_cast<size_t>(fitting), 1, maxErrandsInTask);
  }

  void count(const ErrandResult& result) {
    if (result.verdict) {
      ++tally_.cases;
      tally_.failures += result.verdict->verdict == Verdict::Failed ? 1 : 0;
    }
  }

  void reportFinished() {
    while (isOpen(first_)) {
      TargetRun& run = open_.front();
      if (run.awaitsRecording()) {
        run.record(observer_.review);
        reconsider(first_);
      }
      if (!run.isFinished()) {
        return;
      }
      std::move(run).report(observer_.report);
      open_.pop_front();
      ++first_;
    }
  }

  void showProgress() {
    if (observer_.progress) {
      tally_.targets = selection_.targets.size();
      tally_.done = static_cast<double>(first_);
      for (const TargetRun& run : open_) {
        tally_.done += run.fractionDone();
      }
      observer_.progress(tally_);
    }
  }

  Pool& pool_;
  uint64_t& nextTicket_;
  const SuiteSettings& settings_;
  const Selection& selection_;
  Purpose purpose_;
  const SuiteObserver& observer_;

  /// The targets from `first_` to `end_` are still to be reported, and the first of them are open.
  size_t first_ = 0;
  size_t end_;
  std::deque<TargetRun> open_;
  /// The open targets with errands to hand out.
  std::set<size_t> ready_;
  std::map<uint64_t, Task> tasks_;
  /// What the worker that finished last has loaded.
  std::optional<size_t> warm_;
  size_t taskSize_ = 1;
  Tally tally_;
};

} // namespace

Suite::Suite(const SuiteSettings& settings)
    : settings_(settings), pool_(batchServer(settings),
                                 {.workers = settings.jobs, .limits = settings.limits, .spansRanks = true}) {}

void Suite::run(const Selection& selection, const SuiteObserver& observer) {
  Dispatcher(pool_, nextTicket_, settings_, selection, Purpose::Run, observer).run();
}

void Suite::list(const Selection& selection, const Reporter& report) {
  const SuiteObserver observer{.report = report};
  Dispatcher(pool_, nextTicket_, settings_, selection, Purpose::List, observer).run();
}

} // namespace graphspec::runner
