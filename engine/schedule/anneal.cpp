#include "engine/schedule/cuts.hpp"
#include "engine/schedule/proposals.hpp"
#include "engine/schedule/searches.hpp"

namespace graphspec::schedule {
namespace {

// The unit of effort is about that of looking at one step.
constexpr int64_t maxEffort = 36'000'000;
constexpr int64_t firstRoundEffortPerNode = 500;
constexpr int64_t effortToPropose = 20;
constexpr int maxFruitlessRounds = 3;
/// How much hotter each fruitless round makes the next.
constexpr int reheating = 50;
/// Cuts that do not help may take one part in this many of the effort.
constexpr int64_t partsForCuts = 8;

/// Simulated annealing, in rounds that each take twice the effort of the one before.
class PeakSearch {
public:
  PeakSearch(const Dag& dag, const Order& start)
      : dag_(dag), timeline_(dag, start), slider_(dag, timeline_), proposals_(dag, timeline_) {
    keepAsBest();
  }

  Order run() && {
    // The largest graphs still get three rounds.
    int64_t effort = std::min(firstRoundEffortPerNode * dag_.size(), maxEffort / (1 + 2 + 4));
    for (int fruitless = 0; fruitless < maxFruitlessRounds && goesOn(maxEffort - effort / 2); effort *= 2) {
      const int64_t before = peak_;
      cutAtPeak(spent() + effort / 4);
      anneal(std::min(spent() + effort, maxEffort), 1 + reheating * fruitless);
      fruitless = peak_ < before ? 0 : fruitless + 1;
    }
    return std::move(best_);
  }

private:
  [[nodiscard]] int64_t spent() const { return slider_.effort() + effort_; }
  [[nodiscard]] bool goesOn(int64_t limit) const { return peak_ > bound_ && spent() < limit; }

  void cutAtPeak(int64_t limit) {
    const Weights weights(peak_, 0.01);
    for (bool helped = true; helped && goesOn(limit);) {
      const Step pivot = timeline_.peakStep();
      const Relief relief = relieve(dag_, timeline_, timeline_.freeRange(pivot), pivot, limit - spent());
      bound_ = std::max(bound_, relief.live);
      helped = adopt(relief, weights);
    }
  }

  void anneal(int64_t limit, int startingHeat) {
    const auto whole = static_cast<double>(limit - spent());
    while (goesOn(limit)) {
      // Towards the end of a round, the search takes fewer risks and looks more at the peak alone.
      const double left = static_cast<double>(limit - spent()) / whole;
      const Weights weights(peak_, 0.005 + 0.025 * left * left);
      proposals_.focus(weights, startingHeat * left);
      effort_ += 2 * timeline_.size();
      while (goesOn(limit) && wastedOnCuts_ * partsForCuts < spent()) {
        const int64_t start = spent();
        const auto [window, pivot] = proposals_.nextCut();
        const bool helped = adopt(relieve(dag_, timeline_, window, pivot, limit - start), weights);
        wastedOnCuts_ += (spent() - start) / (helped ? 4 : 1);
      }
      for (const int64_t pause = std::min(limit, spent() + 10 * timeline_.size()); goesOn(pause);) {
        effort_ += effortToPropose;
        noteChange(slider_.attempt(proposals_.nextSlide(), weights));
      }
    }
  }

  /// What relieves one step may burden others by more. Returns whether the order changed.
  bool adopt(const Relief& relief, const Weights& weights) {
    const Steps window{relief.first, relief.first + std::ssize(relief.nodes)};
    effort_ += effortToPropose + relief.effort + 4 * window.size();
    const auto weigh = [&] {
      double sum = 0;
      for (Step step = window.first; step < window.end; ++step) {
        sum += weights.of(timeline_.live(step));
      }
      return sum;
    };
    const Order old = timeline_.nodesAt(window);
    const double oldWeight = weigh();
    timeline_.rearrange(window.first, relief.nodes);
    if (weigh() >= oldWeight) {
      timeline_.rearrange(window.first, old);
      return false;
    }
    noteChange(window);
    return true;
  }

  void noteChange(Steps changed) {
    if (!changed.contains(highStep_)) {
      return;
    }
    highStep_ = changed.first;
    Step looked = 0;
    for (; looked < timeline_.size() && timeline_.live(highStep_) < peak_; ++looked) {
      highStep_ = highStep_ + 1 == timeline_.size() ? 0 : highStep_ + 1;
    }
    effort_ += looked / 4;
    if (looked == timeline_.size()) {
      keepAsBest();
    }
  }

  void keepAsBest() {
    best_ = timeline_.order();
    highStep_ = timeline_.peakStep();
    peak_ = timeline_.live(highStep_);
  }

  const Dag& dag_;
  Timeline timeline_;
  Slider slider_;
  Proposals proposals_;
  Order best_;
  int64_t peak_ = 0;
  /// No order has a lower peak.
  int64_t bound_ = 0;
  /// A step that is at `peak_` or above. Until it changes, the order is no better than the best.
  Step highStep_ = 0;
  int64_t effort_ = 0;
  int64_t wastedOnCuts_ = 0;
};

} // namespace

bool hasLeastPeak(const Dag& dag, const Order& order) {
  const Timeline timeline(dag, order);
  const Step pivot = timeline.peakStep();
  const int64_t effort = std::min(firstRoundEffortPerNode * dag.size(), maxEffort) / 4;
  return relieve(dag, timeline, timeline.freeRange(pivot), pivot, effort).live == timeline.live(pivot);
}

Order lowerPeak(const Dag& dag, const Order& start) { return PeakSearch(dag, start).run(); }

} // namespace graphspec::schedule
