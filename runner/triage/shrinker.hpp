#pragma once

#include "runner/triage/reproducer.hpp"

namespace graphspec::runner {

/// Holds the smallest reproducer so far, and takes each edit after which it still fails.
class Shrinker {
public:
  using Test = std::function<bool(const Reproducer&)>;
  /// Changes a copy of the best, and says whether there was anything to change. Every edit must
  /// make something smaller, so that shrinking ends.
  using Edit = std::function<bool(Reproducer&)>;
  using ChunkEdit = std::function<bool(Reproducer&, size_t first, size_t end)>;

  Shrinker(Reproducer start, Test stillFails, const WorkerLimits& limits)
      : best_(std::move(start)), stillFails_(std::move(stillFails)), limits_(limits) {}

  [[nodiscard]] const Reproducer& best() const { return best_; }
  /// What the reference computes for the best, as far as it can.
  [[nodiscard]] const BatchValues& values();

  bool attempt(const Edit& edit);
  /// Delta debugging over the items that `count` counts: it tries the edit on all of them, then on
  /// halves, and so on down to `least` at a time, always from the back.
  void inChunks(const std::function<size_t(const Reproducer&)>& count, const ChunkEdit& edit,
                size_t least = 1);

  /// Makes every kind of edit until none helps.
  void shrink();

private:
  Reproducer best_;
  Test stillFails_;
  WorkerLimits limits_;
  std::optional<BatchValues> values_;
  size_t improvements_ = 0;
};

// Each kind of edit is in a file of its name.
void shrinkSections(Shrinker& shrinker);
/// Takes a number of trials that grows as the logarithm of the graph's size.
void shrinkGraphCoarsely(Shrinker& shrinker);
void shrinkGraph(Shrinker& shrinker);
void shrinkShapes(Shrinker& shrinker);
void shrinkData(Shrinker& shrinker);
void shrinkNames(Shrinker& shrinker);

} // namespace graphspec::runner
