#pragma once

#include "runner/workers/worker.hpp"

#include <deque>
#include <vector>

namespace graphspec::runner {

/// The workers of this process.
class Crew {
public:
  Crew(Serve serve, unsigned workers, const WorkerLimits& limits);

  [[nodiscard]] size_t size() const { return workers_.size(); }
  [[nodiscard]] bool hasRoom() const { return !free_.empty(); }

  void submit(uint64_t ticket, std::string_view task);
  /// Gives a task that has ended, or nothing after that long, which is at most `patrolInterval`.
  [[nodiscard]] std::optional<Finished> wait(std::chrono::microseconds patience);

  /// How often limits are enforced.
  static constexpr std::chrono::milliseconds patrolInterval{20};

private:
  struct Assignment {
    uint64_t ticket;
    Worker* worker;
  };

  [[nodiscard]] Finished release(size_t position, Answer answer);

  Serve serve_;
  std::deque<Worker> workers_;
  std::vector<Worker*> free_;
  /// The oldest first, so that none is starved.
  std::vector<Assignment> busy_;
  ActivitySlot::Clock::time_point nextPatrol_;
};

} // namespace graphspec::runner
