#pragma once

#include "runner/spec/spec.hpp"
#include "runner/workers/task.hpp"

namespace graphspec::runner {

struct SuiteSettings {
  SpecSettings spec;
  /// A case is selected if it fits any of the filters and has any of the tags. None means all.
  Strings filters;
  Strings tags;
  bool update = false;
  /// Removes the golden sections that no case owns.
  bool prune = false;
  /// Stops at the first failure in the suite's order.
  bool failFast = false;
  /// Fills in `TargetResult::sources`.
  bool listsSources = false;
  unsigned jobs = 1;
  WorkerLimits limits;
};

} // namespace graphspec::runner
