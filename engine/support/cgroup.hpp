#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace graphspec {

/// The lowest limits of the process's control groups and their ancestors. Unset means unlimited.
struct CgroupLimits {
  std::optional<size_t> memoryBytes;
  /// The CPU quota divided by its period, rounded up.
  std::optional<size_t> cpuCount;
};

/// Reads both cgroup v1 and v2. `rootDirectory` is prefixed to every path, for tests.
[[nodiscard]] CgroupLimits readCgroupLimits(const std::string& rootDirectory = "");

} // namespace graphspec
