#pragma once

#include "engine/schedule/timeline.hpp"

namespace graphspec::schedule {

struct Relief {
  /// However the window is ordered, at least these bytes are live while the pivot runs.
  int64_t live = 0;
  /// An order of the steps from `first` on that reaches this. Empty if the present one does, or if
  /// the effort ran out.
  Step first = 0;
  Order nodes;
  int64_t effort = 0;
};

/// Finds which nodes of the window should run before the one at `pivot`, for that to run in the
/// least memory. They keep their order, and so do the others.
[[nodiscard]] Relief relieve(const Dag& dag, const Timeline& timeline, Steps window, Step pivot,
                             int64_t allowedEffort);

} // namespace graphspec::schedule
