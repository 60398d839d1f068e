#include "runner/workers/relay.hpp"

#include "runner/workers/bytes.hpp"

#include <thread>

namespace graphspec::runner {
namespace {

// Rank 0 sends optional orders and gets optional `Finished`s. An empty one is the last.
struct RemoteOrder {
  uint64_t ticket = 0;
  std::string task;
};

/// Every rank's count of workers, given this one's.
std::vector<size_t> exchangeCrewSizes(Ranks& ranks, size_t own) {
  std::vector<size_t> sizes(static_cast<size_t>(ranks.size()), own);
  ranks.gather(std::as_writable_bytes(std::span(sizes)));
  return sizes;
}

} // namespace

RemoteCrews::RemoteCrews(std::unique_ptr<Ranks> ranks) : ranks_(std::move(ranks)) {
  const std::vector<size_t> sizes = exchangeCrewSizes(*ranks_, 0);
  for (int rank = 1; rank < ranks_->size(); ++rank) {
    free_.insert(free_.end(), sizes[static_cast<size_t>(rank)], rank);
  }
  size_ = free_.size();
}

RemoteCrews::~RemoteCrews() {
  for (int rank = 1; rank < ranks_->size(); ++rank) {
    ranks_->send(rank, encode(std::optional<RemoteOrder>()));
  }
  const std::string farewell = encode(std::optional<Finished>());
  for (int present = ranks_->size() - 1; present > 0;) {
    if (const std::optional<Ranks::Message> message = ranks_->receive()) {
      present -= message->bytes == farewell ? 1 : 0;
    } else {
      std::this_thread::sleep_for(pollingInterval);
    }
  }
  ranks_->leave();
}

void RemoteCrews::submit(uint64_t ticket, std::string_view task) {
  ranks_->send(free_.back(), encode(std::optional(RemoteOrder{.ticket = ticket, .task = std::string(task)})));
  free_.pop_back();
}

std::optional<Finished> RemoteCrews::collect() {
  const std::optional<Ranks::Message> message = ranks_->receive();
  if (!message) {
    return std::nullopt;
  }
  free_.push_back(message->from);
  return decode<std::optional<Finished>>(message->bytes);
}

void relayTasks(Ranks& ranks, Crew& crew) {
  constexpr std::chrono::microseconds shortestPause{50};
  exchangeCrewSizes(ranks, crew.size());
  // The next task is likeliest just after an answer.
  std::chrono::microseconds pause = shortestPause;
  while (true) {
    if (const std::optional<Ranks::Message> message = ranks.receive()) {
      const auto order = decode<std::optional<RemoteOrder>>(message->bytes);
      if (!order) {
        break;
      }
      crew.submit(order->ticket, order->task);
    } else if (const std::optional<Finished> finished =
                   crew.wait(crew.hasRoom() ? pause : Crew::patrolInterval)) {
      ranks.send(0, encode(finished));
      pause = shortestPause;
    } else {
      pause = std::min<std::chrono::microseconds>(pause * 5 / 4, Crew::patrolInterval / 4);
    }
  }
  ranks.send(0, encode(std::optional<Finished>()));
  ranks.leave();
}

} // namespace graphspec::runner
