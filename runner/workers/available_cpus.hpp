#pragma once

namespace graphspec::runner {

/// The number of CPUs in the affinity mask, or the cgroup's CPU quota if that is lower.
[[nodiscard]] unsigned countAvailableCpus();

} // namespace graphspec::runner
