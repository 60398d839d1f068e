#include "runner/workers/pool.hpp"

#include "runner/workers/interrupt.hpp"
#include "runner/workers/relay.hpp"

namespace graphspec::runner {

struct Pool::State {
  /// First, so that the workers are gone when it ends the program.
  DeferredInterrupt interrupt;
  Crew crew;
  std::optional<RemoteCrews> remote;
  size_t unfinished = 0;
  bool lastWasRemote = false;

  [[nodiscard]] bool hasRemoteRoom() const { return remote && remote->hasRoom(); }
};

Pool::Pool(Serve serve, const PoolSettings& settings)
    : state_(new State{.crew = {std::move(serve), settings.workers, settings.limits}}) {
  std::unique_ptr<Ranks> ranks = settings.spansRanks ? Ranks::join() : nullptr;
  if (ranks && ranks->rank() == 0) {
    state_->remote.emplace(std::move(ranks));
  } else if (ranks) {
    // Ctrl-C reaches every rank, and rank 0 decides what comes of it.
    const DeferredInterrupt neverDelivered;
    relayTasks(*ranks, state_->crew);
    state_.reset();
    std::exit(0);
  }
}

Pool::~Pool() = default;

size_t Pool::size() const { return state_->crew.size() + (state_->remote ? state_->remote->size() : 0); }

bool Pool::hasRoom() const { return state_->crew.hasRoom() || state_->hasRemoteRoom(); }

bool Pool::isBusy() const { return state_->unfinished > 0; }

void Pool::submit(uint64_t ticket, std::string_view task) {
  State& state = *state_;
  if (state.hasRemoteRoom() && (state.lastWasRemote || !state.crew.hasRoom())) {
    state.remote->submit(ticket, task);
  } else {
    state.crew.submit(ticket, task);
  }
  ++state.unfinished;
}

Finished Pool::next() {
  ensure(isBusy(), "only a busy pool is waited for");
  State& state = *state_;
  const bool awaitsRemote = state.remote && state.remote->isBusy();
  while (true) {
    throwIfInterrupted();
    std::optional<Finished> finished = awaitsRemote ? state.remote->collect() : std::nullopt;
    state.lastWasRemote = finished.has_value();
    if (!finished) {
      finished = state.crew.wait(awaitsRemote ? RemoteCrews::pollingInterval : Crew::patrolInterval);
    }
    if (finished) {
      --state.unfinished;
      return std::move(*finished);
    }
  }
}

} // namespace graphspec::runner
