#include "runner/engines/child_program.hpp"

#include "engine/support/error.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

namespace graphspec::runner {
namespace {

pid_t startChild(std::vector<std::string>& arguments, const std::string& logFile) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& each) { return each.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, logFile.c_str(), O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail("cannot start {}: {}", arguments[0], std::strerror(error));
  }
  return child;
}

} // namespace

std::vector<std::string> splitArguments(std::string_view command) {
  std::vector<std::string> arguments;
  bool inArgument = false;
  char quote = 0;
  for (const char letter : command) {
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      inArgument = false;
      continue;
    }
    if (!std::exchange(inArgument, true)) {
      arguments.emplace_back();
    }
    if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : char{0};
    } else {
      arguments.back() += letter;
    }
  }
  if (quote != 0) {
    fail("the command has a {} that is never closed", quote);
  }
  return arguments;
}

std::optional<ChildFailure> runChildProgram(std::vector<std::string> arguments, const std::string& logFile,
                                            double seconds) {
  using namespace std::chrono;
  const pid_t child = startChild(arguments, logFile);
  const auto deadline = steady_clock::now() + duration<double>(seconds);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return ChildFailure{.how = fmt::format("did not end within {:.3g} s", seconds)};
    }
    std::this_thread::sleep_for(1ms);
  }
  if (WIFSIGNALED(status)) {
    return ChildFailure{
        .how = fmt::format("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))};
  }
  const int code = WEXITSTATUS(status);
  if (code == 0) {
    return std::nullopt;
  }
  // A script ends with one of these if the program that it calls cannot start, or is killed.
  const bool isFromShell = code >= 126 && code < 128 + NSIG;
  return ChildFailure{.how = fmt::format("ended with status {}", code), .deliberate = !isFromShell};
}

} // namespace graphspec::runner
