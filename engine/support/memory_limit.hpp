#pragma once

#include <cstddef>
#include <string>

namespace graphspec {

/// The minimum of the physical memory, the cgroup's memory limit and the address space limit.
[[nodiscard]] size_t memoryLimit();

/// "37.3 GiB"
[[nodiscard]] std::string gibibytes(size_t bytes);

} // namespace graphspec
