#pragma once

#include "engine/support/memory_limit.hpp"

#include <cstdint>
#include <expected>
#include <functional>
#include <string>
#include <string_view>

namespace graphspec::runner {

struct WorkerLimits {
  /// For a task, or for each step of one that calls `beginStep`.
  double seconds = 300;
  /// Of one worker's resident memory, without mapped files.
  size_t bytes = memoryLimit() / 4 * 3;
};

/// Why a task has no answer.
struct Loss {
  enum class Cause : uint8_t { Crash, Timeout, Memory };

  Cause cause = Cause::Crash;
  /// "crashed with signal 11 (Segmentation fault)", "timed out after 5 s"
  std::string what;
  /// The worker's last words to `announce` and `beginStep`.
  std::string activity;
  size_t step = 0;
  /// How long the step had run.
  double seconds = 0;

  /// "timed out after 5 s while running pass inplace"
  [[nodiscard]] std::string describe() const { return activity.empty() ? what : what + " while " + activity; }
};

/// Runs in a worker, and answers a task. An exception that escapes it counts as a crash.
using Serve = std::function<std::string(std::string_view task)>;
using Answer = std::expected<std::string, Loss>;

struct Finished {
  uint64_t ticket = 0;
  Answer answer;
};

} // namespace graphspec::runner
