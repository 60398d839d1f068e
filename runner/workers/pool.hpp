#pragma once

#include "runner/workers/bytes.hpp"
#include "runner/workers/task.hpp"

#include <memory>

namespace graphspec::runner {

struct PoolSettings {
  unsigned workers = 1;
  WorkerLimits limits;
  /// Under `mpirun`, every rank's workers join the first pool that asks. Only rank 0 comes back from
  /// its constructor; the others serve until it ends, and then exit. So make it before any output.
  bool spansRanks = false;
};

/// Long-lived worker processes. A crash, a hang or exhausted memory loses only the task at hand.
///
/// A worker is forked when it is first needed, and again after a loss. It sees the program as it was
/// then, and keeps what it changes from task to task, but to itself. Workers, and the programs that
/// they start, end with the pool or with this process. No other thread may be running, but for OpenMP's.
class Pool {
public:
  Pool(Serve serve, const PoolSettings& settings);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// How many tasks it can hold at once.
  [[nodiscard]] size_t size() const;
  [[nodiscard]] bool hasRoom() const;
  /// Whether a task has yet to come back from `next`.
  [[nodiscard]] bool isBusy() const;

  /// Needs room. The task goes to the worker that finished last, whose caches are warm.
  void submit(uint64_t ticket, std::string_view task);
  /// Waits for any task to end. Raises `Interrupted`; see interrupt.hpp.
  [[nodiscard]] Finished next();

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Calls `task(index)` in workers for each index below `count`. As each ends, `take` gets the index,
/// and the result or the loss.
template <typename Task, typename Take>
void forEachInWorkers(size_t count, const PoolSettings& settings, const Task& task, const Take& take) {
  Pool pool([&](std::string_view index) { return encode(task(decode<size_t>(index))); }, settings);
  for (size_t next = 0; next < count || pool.isBusy();) {
    for (; next < count && pool.hasRoom(); ++next) {
      pool.submit(next, encode(next));
    }
    const auto [index, answer] = pool.next();
    take(index, answer.transform(decode<std::invoke_result_t<Task, size_t>>));
  }
}

/// Calls the function in a process of its own, and gives its result, which `encode` must take.
template <typename Function, typename Result = std::invoke_result_t<Function>>
[[nodiscard]] std::expected<Result, Loss> isolate(const Function& function, const WorkerLimits& limits = {}) {
  Pool pool([&](std::string_view) { return encode(function()); }, {.limits = limits});
  pool.submit(0, {});
  return pool.next().answer.transform(decode<Result>);
}

} // namespace graphspec::runner
