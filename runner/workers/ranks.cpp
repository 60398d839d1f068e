#include "runner/workers/ranks.hpp"

#include "engine/support/error.hpp"
#include "engine/support/shared_library.hpp"
#include "runner/diagnostics/style.hpp"
#include "runner/diagnostics/text.hpp"

#include <mpi.h>

#include <chrono>
#include <csignal>
#include <list>
#include <map>
#include <thread>

namespace graphspec::runner {
namespace {

unsigned countFromLauncher(const char* variable) {
  return std::max(parseNumber<unsigned>(environmentVariable(variable)).value_or(1), 1U);
}

/// MPICH's transports put in handlers of their own, which would speak for a worker that crashes.
class KeptSignalHandlers {
public:
  KeptSignalHandlers() {
    for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGHUP, SIGINT, SIGTERM}) {
      sigaction(number, nullptr, &actions_[number]);
    }
  }
  KeptSignalHandlers(const KeptSignalHandlers&) = delete;
  KeptSignalHandlers& operator=(const KeptSignalHandlers&) = delete;
  ~KeptSignalHandlers() {
    for (const auto& [number, action] : actions_) {
      sigaction(number, &action, nullptr);
    }
  }

private:
  std::map<int, struct sigaction> actions_;
};

// MPI ends every rank when a call fails, so there are no results to check.
// NOLINTBEGIN(performance-no-int-to-ptr): MPI's special addresses are integers.
class MpichRanks final : public Ranks {
public:
  MpichRanks() {
    // Kernels have threads, but only this one calls MPI.
    int provided = 0;
    GRAPHSPEC_FIND(library_, MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    GRAPHSPEC_FIND(library_, MPI_Comm_rank)(MPI_COMM_WORLD, &rank_);
    GRAPHSPEC_FIND(library_, MPI_Comm_size)(MPI_COMM_WORLD, &size_);
    GRAPHSPEC_FIND(library_, MPI_Comm_dup)(MPI_COMM_WORLD, &failures_);
  }
  MpichRanks(const MpichRanks&) = delete;
  MpichRanks& operator=(const MpichRanks&) = delete;

  /// Ranks that all fail leave together. `mpirun` would otherwise kill the slowest, and report that as the
  /// status.
  ~MpichRanks() override {
    if (!hasLeft_ && outgoing_.empty() && allFailSoon()) {
      finalize_();
    }
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void sum(std::span<float> values) override {
    allReduce_(MPI_IN_PLACE, values.data(), std::ssize(values), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }

  void sum(std::span<double> values) override {
    allReduce_(MPI_IN_PLACE, values.data(), std::ssize(values), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }

  void gather(std::span<std::byte> parts) override {
    allGather_(MPI_IN_PLACE, 0, MPI_BYTE, parts.data(), std::ssize(parts) / size_, MPI_BYTE, MPI_COMM_WORLD);
  }

  void send(int to, std::string bytes) override {
    Outgoing& message = outgoing_.emplace_back(std::move(bytes));
    startSending_(message.bytes.data(), std::ssize(message.bytes), MPI_BYTE, to, 0, MPI_COMM_WORLD,
                  &message.request);
  }

  std::optional<Message> receive() override {
    advanceSending();
    int arrived = 0;
    MPI_Status status;
    probe_(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, &status);
    if (arrived == 0) {
      return std::nullopt;
    }
    MPI_Count count = 0;
    countOf_(&status, MPI_BYTE, &count);
    Message message{.from = status.MPI_SOURCE, .bytes = std::string(static_cast<size_t>(count), '\0')};
    receive_(message.bytes.data(), count, MPI_BYTE, message.from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }

  void leave() override {
    while (!outgoing_.empty()) {
      advanceSending();
    }
    hasLeft_ = true;
    finalize_();
  }

private:
  struct Outgoing {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  bool allFailSoon() {
    using namespace std::chrono_literals;
    MPI_Request barrier = MPI_REQUEST_NULL;
    startBarrier_(failures_, &barrier);
    int allCame = 0;
    for (auto waited = 0ms; allCame == 0 && waited < 2s; waited += 1ms) {
      std::this_thread::sleep_for(1ms);
      test_(&barrier, &allCame, MPI_STATUS_IGNORE);
    }
    return allCame != 0;
  }

  void advanceSending() {
    outgoing_.remove_if([&](Outgoing& message) {
      int sent = 0;
      test_(&message.request, &sent, MPI_STATUS_IGNORE);
      return sent != 0;
    });
  }

  SharedLibrary library_{"libmpi.so.12"};
  decltype(&MPI_Allreduce_c) allReduce_ = GRAPHSPEC_FIND(library_, MPI_Allreduce_c);
  decltype(&MPI_Allgather_c) allGather_ = GRAPHSPEC_FIND(library_, MPI_Allgather_c);
  decltype(&MPI_Isend_c) startSending_ = GRAPHSPEC_FIND(library_, MPI_Isend_c);
  decltype(&MPI_Test) test_ = GRAPHSPEC_FIND(library_, MPI_Test);
  decltype(&MPI_Iprobe) probe_ = GRAPHSPEC_FIND(library_, MPI_Iprobe);
  decltype(&MPI_Get_count_c) countOf_ = GRAPHSPEC_FIND(library_, MPI_Get_count_c);
  decltype(&MPI_Recv_c) receive_ = GRAPHSPEC_FIND(library_, MPI_Recv_c);
  decltype(&MPI_Ibarrier) startBarrier_ = GRAPHSPEC_FIND(library_, MPI_Ibarrier);
  decltype(&MPI_Finalize) finalize_ = GRAPHSPEC_FIND(library_, MPI_Finalize);
  /// Apart from the collectives that healthy ranks may be in.
  MPI_Comm failures_ = MPI_COMM_NULL;
  bool hasLeft_ = false;
  int rank_ = 0;
  int size_ = 1;
  std::list<Outgoing> outgoing_;
};
// NOLINTEND(performance-no-int-to-ptr)

} // namespace

bool isOneOfSeveralRanks() { return countFromLauncher("PMI_SIZE") > 1; }

unsigned ranksOnThisMachine() { return countFromLauncher("MPI_LOCALNRANKS"); }

std::unique_ptr<Ranks> Ranks::join() {
  if (countFromLauncher("OMPI_COMM_WORLD_SIZE") > 1) {
    fail("this mpirun is Open MPI's, under which each rank would do all the work; use MPICH's");
  }
  if (!isOneOfSeveralRanks()) {
    return nullptr;
  }
  const KeptSignalHandlers kept;
  auto ranks = std::make_unique<MpichRanks>();
  // A process joins once, and the programs that it starts are no ranks.
  unsetenv("PMI_SIZE");
  return ranks;
}

} // namespace graphspec::runner
