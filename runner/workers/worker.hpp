#pragma once

#include "runner/workers/slot.hpp"
#include "runner/workers/task.hpp"

#include <sys/types.h>

#include <optional>

namespace graphspec::runner {

/// The parent's side of one worker process, which leads a process group of its own.
class Worker {
public:
  Worker(const Serve& serve, const WorkerLimits& limits);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Starts the process if there is none.
  void give(std::string_view task);
  /// Becomes readable when the task has ended, well or badly.
  [[nodiscard]] int descriptor() const { return socket_; }
  [[nodiscard]] Answer collect();
  /// Ends the process if it is past a limit.
  [[nodiscard]] std::optional<Loss> enforceLimits();

private:
  void start();
  /// Gives the status that `waitpid` gives.
  int stop();

  const Serve& serve_;
  WorkerLimits limits_;
  ActivitySlot* slot_;
  pid_t process_ = 0;
  int socket_ = -1;
};

} // namespace graphspec::runner
