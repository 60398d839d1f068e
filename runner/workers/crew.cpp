#include "runner/workers/crew.hpp"

#include "engine/support/error.hpp"

#include <poll.h>

namespace graphspec::runner {

Crew::Crew(Serve serve, unsigned workers, const WorkerLimits& limits) : serve_(std::move(serve)) {
  while (workers_.size() < workers) {
    free_.push_back(&workers_.emplace_back(serve_, limits));
  }
}

void Crew::submit(uint64_t ticket, std::string_view task) {
  ensure(hasRoom(), "a task is submitted only when a worker is free");
  free_.back()->give(task);
  busy_.push_back({.ticket = ticket, .worker = free_.back()});
  free_.pop_back();
}

Finished Crew::release(size_t position, Answer answer) {
  const auto [ticket, worker] = busy_[position];
  busy_.erase(busy_.begin() + static_cast<ptrdiff_t>(position));
  free_.push_back(worker);
  return {.ticket = ticket, .answer = std::move(answer)};
}

std::optional<Finished> Crew::wait(std::chrono::microseconds patience) {
  if (const auto now = ActivitySlot::Clock::now(); now >= nextPatrol_) {
    for (size_t position = 0; position < busy_.size(); ++position) {
      if (std::optional<Loss> loss = busy_[position].worker->enforceLimits()) {
        return release(position, std::unexpected(std::move(*loss)));
      }
    }
    nextPatrol_ = now + patrolInterval;
  }
  std::vector<pollfd> watched;
  watched.reserve(busy_.size());
  for (const Assignment& assignment : busy_) {
    watched.push_back({.fd = assignment.worker->descriptor(), .events = POLLIN});
  }
  const timespec timeout{.tv_nsec = std::chrono::nanoseconds(patience).count()};
  ppoll(watched.data(), watched.size(), &timeout, nullptr);
  for (size_t position = 0; position < busy_.size(); ++position) {
    if (watched[position].revents != 0) {
      return release(position, busy_[position].worker->collect());
    }
  }
  return std::nullopt;
}

} // namespace graphspec::runner
