#pragma once

#include <algorithm>
#include <cstdint>
#include <omp.h>

namespace graphspec::runtime {

/// Returns how many of `requestedCount` threads a parallel region of the calling thread is certain to get
/// under a `ThreadLimit`.
[[nodiscard]] inline int getGrantedThreadCount(int requestedCount) {
  const bool isSerial = omp_in_parallel() != 0 || omp_get_max_active_levels() == 0;
  return isSerial ? 1 : std::min(requestedCount, omp_get_thread_limit());
}

/// Sets the exact team size for the calling thread's parallel regions, oneDNN's included. Other threads
/// keep their own settings.
class ThreadLimit {
public:
  explicit ThreadLimit(int threadCount) {
    omp_set_num_threads(threadCount);
    omp_set_dynamic(0);
  }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit() {
    omp_set_num_threads(previousCount_);
    omp_set_dynamic(previousDynamic_);
  }

private:
  int previousCount_ = omp_get_max_threads();
  int previousDynamic_ = omp_get_dynamic();
};

/// Calls `work(begin, end)` on ranges that make up [0, count), one for each thread if there is
/// enough to share. An item touches about `elementsEach` elements. `work` must not throw.
template <typename Work> void parallelFor(int64_t count, int64_t elementsEach, const Work& work) {
  constexpr int64_t worthSharing = 1 << 14;
  if (count < 2 || count * elementsEach < worthSharing || omp_get_max_threads() == 1 ||
      omp_in_parallel() != 0) {
    work(int64_t{0}, count);
    return;
  }
#pragma omp parallel
  {
    const int64_t threads = omp_get_num_threads();
    const int64_t thread = omp_get_thread_num();
    work(count * thread / threads, count * (thread + 1) / threads);
  }
}

/// The same, calling `work(index)` for each item.
template <typename Work> void parallelForEach(int64_t count, int64_t elementsEach, const Work& work) {
  parallelFor(count, elementsEach, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      work(index);
    }
  });
}

/// Cuts [0, count) into so many ranges, and calls `work(share, begin, end)` on them side by side.
/// It is for work that needs scratch of its own. `work` must not throw.
template <typename Work> void forEachShare(int64_t shares, int64_t count, const Work& work) {
  if (shares == 1) {
    work(int64_t{0}, int64_t{0}, count);
    return;
  }
#pragma omp parallel for schedule(static)
  for (int64_t share = 0; share < shares; ++share) {
    work(share, count * share / shares, count * (share + 1) / shares);
  }
}

} // namespace graphspec::runtime
