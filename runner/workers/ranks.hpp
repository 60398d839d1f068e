#pragma once

#include "engine/session/collective.hpp"

#include <memory>
#include <optional>
#include <string>

namespace graphspec::runner {

/// Whether `mpirun` started this process as one of several, which have not yet joined.
[[nodiscard]] bool isOneOfSeveralRanks();
/// How many of them share this machine. 1 without `mpirun`.
[[nodiscard]] unsigned ranksOnThisMachine();

/// The processes that `mpirun` started. If one ends between `join` and `leave`, `mpirun` ends the others.
class Ranks : public Collective {
public:
  /// Loads MPICH and waits for the other ranks. Null, at no cost, unless `isOneOfSeveralRanks`.
  [[nodiscard]] static std::unique_ptr<Ranks> join();

  struct Message {
    int from = 0;
    std::string bytes;
  };

  /// Neither waits for the other side. Messages from one rank keep their order.
  virtual void send(int to, std::string bytes) = 0;
  [[nodiscard]] virtual std::optional<Message> receive() = 0;

  /// Waits until all ranks have called it. Nothing else may be called afterwards.
  virtual void leave() = 0;
};

} // namespace graphspec::runner
