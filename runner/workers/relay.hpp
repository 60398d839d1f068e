#pragma once

#include "runner/workers/crew.hpp"
#include "runner/workers/ranks.hpp"

// The two ends of a pool that spans MPI's ranks. MPI's own waits spin, which would take a core from
// a worker, so both ends sleep and look for messages in between.
namespace graphspec::runner {

/// On rank 0: the workers of all other ranks.
class RemoteCrews {
public:
  explicit RemoteCrews(std::unique_ptr<Ranks> ranks);
  RemoteCrews(const RemoteCrews&) = delete;
  RemoteCrews& operator=(const RemoteCrews&) = delete;
  /// Ends the other ranks.
  ~RemoteCrews();

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool hasRoom() const { return !free_.empty(); }
  [[nodiscard]] bool isBusy() const { return free_.size() < size_; }

  void submit(uint64_t ticket, std::string_view task);
  /// Does not wait.
  [[nodiscard]] std::optional<Finished> collect();

  /// How long to sleep when a message may come at any moment.
  static constexpr std::chrono::microseconds pollingInterval{500};

private:
  std::unique_ptr<Ranks> ranks_;
  /// The rank of each free worker.
  std::vector<int> free_;
  size_t size_ = 0;
};

/// On any other rank: gives rank 0's tasks to the crew, until rank 0 has no more.
void relayTasks(Ranks& ranks, Crew& crew);

} // namespace graphspec::runner
