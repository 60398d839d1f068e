#include "runner/workers/activity.hpp"
#include "runner/workers/pool.hpp"

#include <catch2/catch_test_macros.hpp>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <set>

namespace graphspec::runner {
namespace {

struct Parcel {
  std::optional<size_t> number;
  std::optional<std::string> text;
  std::vector<Diagnostic> diagnostics;
  std::set<std::string> names;
  Answer answer;
};

[[noreturn]] void sleepForEver() {
  while (true) {
    pause();
  }
}

std::string misbehave(std::string_view task) {
  beginStep(7);
  announce("trying to ", task);
  if (task == "crash") {
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  } else if (task == "exit") {
    _exit(0);
  } else if (task == "throw") {
    fail("no");
  } else if (task == "hang") {
    sleepForEver();
  }
  return std::string(task) + "!";
}

int countOpenMpThreads() {
  int count = 0;
#pragma omp parallel num_threads(2) reduction(+ : count)
  ++count;
  return count;
}

} // namespace

TEST_CASE("a struct survives encoding, and a cut message is refused") {
  const std::string bytes = encode(Parcel{.number = 3,
                                          .diagnostics = {{Span(), std::string("a\0b", 3), {{"l", "t"}}}},
                                          .names = {"x", "y"},
                                          .answer = std::unexpected(Loss{.step = 9})});
  const auto parcel = decode<Parcel>(bytes);
  CHECK(parcel.number == 3);
  CHECK(!parcel.text);
  CHECK(parcel.diagnostics.at(0).message.size() == 3);
  CHECK(parcel.diagnostics.at(0).notes.at(0).text == "t");
  CHECK(parcel.names == std::set<std::string>{"x", "y"});
  CHECK(parcel.answer.error().step == 9);
  CHECK_THROWS_AS(decode<Parcel>(bytes.substr(0, bytes.size() - 1)), InternalError);
}

TEST_CASE("a pool loses only the task that goes wrong") {
  const std::vector<std::string> tasks{"a", "crash", "b", "hang", "exit", "throw", std::string(1 << 20, 'c')};
  Pool pool(misbehave, {.workers = 2, .limits = {.seconds = 1}});
  std::map<std::string, std::string> said;
  for (size_t ticket = 0; ticket < tasks.size() || pool.isBusy();) {
    for (; ticket < tasks.size() && pool.hasRoom(); ++ticket) {
      pool.submit(ticket, tasks[ticket]);
    }
    const auto [which, answer] = pool.next();
    said[tasks[which]] = answer ? *answer : answer.error().describe();
    CHECK((answer || answer.error().step == 7));
  }
  CHECK(said["a"] == "a!");
  CHECK(said["b"] == "b!");
  CHECK(said[tasks.back()].size() == tasks.back().size() + 1);
  CHECK(said["crash"] == "crashed with signal 11 (Segmentation fault) while trying to crash");
  CHECK(said["hang"] == "timed out after 1 s while trying to hang");
  CHECK(said["exit"] == "exited with status 0 while trying to exit");
  CHECK(said["throw"] == "threw 'no' while trying to throw");
}

TEST_CASE("a worker past its memory limit is stopped") {
  const auto hoard = []() -> int {
    const std::string hoarded(size_t{256} << 20, 'x');
    announce(hoarded);
    sleepForEver();
  };
  CHECK(isolate(hoard, {.bytes = size_t{128} << 20}).error().cause == Loss::Cause::Memory);
}

TEST_CASE("a worker can use OpenMP after its parent has") {
  REQUIRE(countOpenMpThreads() == 2);
  CHECK(isolate(countOpenMpThreads, {.seconds = 20}).value_or(0) == 2);
}

TEST_CASE("a worker's workers and their children end with it") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const auto forkAndKillParent = []() -> int {
    if (fork() != 0) {
      kill(getppid(), SIGKILL);
    }
    sleepForEver();
  };
  CHECK(!isolate([&] { return isolate(forkAndKillParent).has_value(); }));
  close(ends[1]);
  // The pipe ends only when every process that holds it has.
  char letter = 0;
  CHECK(read(ends[0], &letter, 1) == 0);
  close(ends[0]);
}

} // namespace graphspec::runner
