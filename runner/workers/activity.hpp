#pragma once

#include "engine/support/activity.hpp"

#include <cstddef>
#include <string>

// What a worker tells its parent while it works, through shared memory, so that it outlives a
// crash: `announce`, and these. Each call takes nanoseconds. Outside a worker, nobody listens.
namespace graphspec::runner {

/// What was last announced.
[[nodiscard]] std::string currentActivity();

/// Gives the task its whole time limit again.
void restartClock();
/// For a task of many steps: restarts the clock, and sets what `Loss::step` will be.
void beginStep(size_t step);

} // namespace graphspec::runner
