#include "runner/workers/available_cpus.hpp"

#include "engine/support/cgroup.hpp"

#include <sched.h>

#include <algorithm>
#include <string_view>

namespace graphspec::runner {
namespace {

bool isThreadBindingVariable(std::string_view assignment) {
  return assignment.starts_with("OMP_PROC_BIND") || assignment.starts_with("OMP_PLACES") ||
         assignment.starts_with("GOMP_CPU_AFFINITY=") || assignment.starts_with("KMP_AFFINITY=");
}

/// With any of these variables, the OpenMP library binds the main thread to one CPU when it is loaded.
/// Every worker process and `exec:` command would inherit that affinity mask.
void removeThreadBindingVariables(int /*argumentCount*/, char** /*arguments*/, char** environment) {
  char** end = environment;
  while (*end != nullptr) {
    ++end;
  }
  std::fill(std::remove_if(environment, end, isThreadBindingVariable), end, nullptr);
}

// This section runs before the initializer of any shared library. libc is not initialized either, so
// `unsetenv` has no effect yet.
[[gnu::used, gnu::section(".preinit_array")]] constinit auto* preinitFunction = &removeThreadBindingVariables;

} // namespace

unsigned countAvailableCpus() {
  cpu_set_t mask;
  const size_t maskCount = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  return static_cast<unsigned>(std::min(maskCount, readCgroupLimits().cpuCount.value_or(maskCount)));
}

} // namespace graphspec::runner
