#pragma once

#include "runner/suite/discovery.hpp"
#include "runner/suite/golden_update.hpp"
#include "runner/suite/settings.hpp"
#include "runner/workers/pool.hpp"

namespace graphspec::runner {

/// Gets each target's results, in the targets' order whatever `jobs` is.
using Reporter = std::function<void(const TargetResult&)>;

/// How far a run has got, counting results that are not yet reported.
struct Tally {
  size_t cases = 0;
  size_t failures = 0;
  /// In targets, of which some may be part done.
  double done = 0;
  size_t targets = 0;
};

struct SuiteObserver {
  Reporter report;
  /// These two may be unset.
  std::function<void(const Tally&)> progress;
  Reviewer review;
};

/// What to run.
struct Selection {
  std::vector<Target> targets;
  /// For each target, the ascending positions in its listing of the cases to keep. Empty keeps all.
  std::vector<std::vector<size_t>> positions;
};

/// Runs cases in worker processes, which alone load specs. The settings must outlive it.
/// On `Interrupted`, what has finished is reported first.
class Suite {
public:
  explicit Suite(const SuiteSettings& settings);

  void run(const Selection& selection, const SuiteObserver& observer);
  /// Gives the names of the selected cases, and runs none.
  void list(const Selection& selection, const Reporter& report);

private:
  const SuiteSettings& settings_;
  Pool pool_;
  /// Never reused, since a task that is no longer wanted may outlast its run.
  uint64_t nextTicket_ = 0;
};

} // namespace graphspec::runner
