#include "runner/workers/worker.hpp"

#include "engine/support/scratch_folder.hpp"
#include "runner/workers/activity.hpp"
#include "runner/workers/bytes.hpp"
#include "runner/workers/interrupt.hpp"

#include <omp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>

namespace graphspec::runner {
namespace {

[[noreturn]] void failToStartWorker(int cause) {
  fail("cannot start a worker: {}", std::generic_category().message(cause));
}

/// Repeats `send` or `recv` until all is through. False if the other side has gone.
template <typename Transfer, typename Byte>
bool transferAll(Transfer transfer, int socket, Byte* data, size_t size) {
  while (size > 0) {
    const ssize_t count = transfer(socket, data, size, MSG_NOSIGNAL);
    if (count > 0) {
      data += count;
      size -= static_cast<size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool sendMessage(int socket, std::string_view message) {
  const std::string framed = encode(std::ssize(message)).append(message);
  return transferAll(send, socket, framed.data(), framed.size());
}

std::optional<std::string> receiveMessage(int socket) {
  std::string message(sizeof(ptrdiff_t), '\0');
  if (!transferAll(recv, socket, message.data(), message.size())) {
    return std::nullopt;
  }
  message.resize(static_cast<size_t>(decode<ptrdiff_t>(message)));
  return transferAll(recv, socket, message.data(), message.size()) ? std::optional(std::move(message))
                                                                   : std::nullopt;
}

Loss lossIn(const ActivitySlot& slot, Loss::Cause cause, std::string what) {
  return {.cause = cause,
          .what = std::move(what),
          .activity = slot.activity(),
          .step = slot.step,
          .seconds = slot.seconds()};
}

void killOwnGroup(int /*signal*/) { kill(0, SIGKILL); }

/// In a group of its own, the worker misses the terminal's Ctrl-C, and takes its children with it.
void detachFrom(pid_t parent) {
  setpgid(0, 0);
  stopDeferringInterrupts();
  std::signal(SIGTTOU, SIG_IGN);
  std::signal(SIGHUP, killOwnGroup);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  if (getppid() != parent) {
    _exit(1);
  }
  // If the machine runs out of memory first, the kernel should pick a worker.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

Answer answerTo(const std::string& task, const Serve& serve, const ActivitySlot& slot) {
  try {
    return serve(task);
  } catch (const std::bad_alloc&) {
    return std::unexpected(lossIn(slot, Loss::Cause::Memory, "ran out of memory"));
  } catch (const std::exception& error) {
    return std::unexpected(lossIn(slot, Loss::Cause::Crash, fmt::format("threw '{}'", error.what())));
  }
}

/// Nothing may unwind from here into the frames that were copied from the parent.
// NOLINTNEXTLINE(bugprone-exception-escape): terminating is reported as a crash.
[[noreturn]] void serveTasks(int socket, const Serve& serve, ActivitySlot& slot) noexcept {
  announceTo(slot);
  while (const std::optional<std::string> task = receiveMessage(socket)) {
    beginStep(0);
    const Answer answer = answerTo(*task, serve, slot);
    slot.started = ActivitySlot::idle;
    std::fflush(stdout);
    sendMessage(socket, encode(answer));
  }
  kill(0, SIGKILL);
  _exit(1);
}

size_t residentBytesOf(pid_t process) {
  size_t mapped = 0;
  size_t resident = 0;
  size_t fromFiles = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> mapped >> resident >> fromFiles;
  return (resident - fromFiles) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

} // namespace

Worker::Worker(const Serve& serve, const WorkerLimits& limits) : serve_(serve), limits_(limits) {
  void* shared = mmap(nullptr, sizeof *slot_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) {
    failToStartWorker(errno);
  }
  slot_ = static_cast<ActivitySlot*>(shared);
}

Worker::~Worker() {
  if (process_ != 0) {
    stop();
  }
  munmap(slot_, sizeof *slot_);
}

void Worker::start() {
  std::construct_at(slot_);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    failToStartWorker(errno);
  }
  // A child would wait for ever on OpenMP's threads, which a fork does not copy.
  omp_pause_resource_all(omp_pause_soft);
  // If it is ignored, there is no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  std::fflush(nullptr);
  const pid_t parent = getpid();
  const pid_t child = fork();
  const int cause = errno;
  if (child == 0) {
    close(ends[0]);
    detachFrom(parent);
    serveTasks(ends[1], serve_, *slot_);
  }
  close(ends[1]);
  if (child < 0) {
    close(ends[0]);
    failToStartWorker(cause);
  }
  // Both sides do this, since either may run first.
  setpgid(child, child);
  process_ = child;
  socket_ = ends[0];
}

int Worker::stop() {
  kill(-process_, SIGKILL);
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  if (slot_->isBusy()) {
    ScratchFolder::removeThoseLeftBy(process_);
  }
  close(socket_);
  process_ = 0;
  return status;
}

void Worker::give(std::string_view task) {
  if (process_ != 0) {
    if (sendMessage(socket_, task)) {
      return;
    }
    // It was killed while idle, which is no fault of this task's.
    stop();
  }
  start();
  sendMessage(socket_, task);
}

Answer Worker::collect() {
  if (const std::optional<std::string> message = receiveMessage(socket_)) {
    return decode<Answer>(*message);
  }
  const int status = stop();
  if (WIFEXITED(status)) {
    return std::unexpected(
        lossIn(*slot_, Loss::Cause::Crash, fmt::format("exited with status {}", WEXITSTATUS(status))));
  }
  const int number = WTERMSIG(status);
  return std::unexpected(
      number == SIGKILL ? lossIn(*slot_, Loss::Cause::Memory, "was killed (most likely for lack of memory)")
                        : lossIn(*slot_, Loss::Cause::Crash,
                                 fmt::format("crashed with signal {} ({})", number, strsignal(number))));
}

std::optional<Loss> Worker::enforceLimits() {
  if (!slot_->isBusy()) {
    return std::nullopt;
  }
  if (slot_->seconds() > limits_.seconds) {
    stop();
    return lossIn(*slot_, Loss::Cause::Timeout, fmt::format("timed out after {} s", limits_.seconds));
  }
  if (residentBytesOf(process_) > limits_.bytes) {
    stop();
    return lossIn(*slot_, Loss::Cause::Memory,
                  fmt::format("ran out of memory (the limit is {} MiB)", limits_.bytes >> 20));
  }
  return std::nullopt;
}

} // namespace graphspec::runner
