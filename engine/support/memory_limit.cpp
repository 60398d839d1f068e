#include "engine/support/memory_limit.hpp"

#include "engine/support/cgroup.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace graphspec {

size_t memoryLimit() {
  static const size_t limit = [] {
    rlimit addressSpace{};
    getrlimit(RLIMIT_AS, &addressSpace);
    const auto physicalBytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return std::min<size_t>(
        {physicalBytes, addressSpace.rlim_cur, readCgroupLimits().memoryBytes.value_or(SIZE_MAX)});
  }();
  return limit;
}

std::string gibibytes(size_t bytes) {
  return fmt::format("{:.1f} GiB", static_cast<double>(bytes) * 0x1p-30);
}

} // namespace graphspec
