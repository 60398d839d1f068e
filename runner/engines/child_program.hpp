#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graphspec::runner {

/// Splits at white space outside quotes, and expands nothing. Refuses an unclosed quote.
[[nodiscard]] std::vector<std::string> splitArguments(std::string_view command);

struct ChildFailure {
  /// "ended with status 3"
  std::string how;
  /// The program chose to end so: it did not crash or hang.
  bool deliberate = false;
};

/// Runs a program without a shell, with both its streams going to `logFile`. Unset if it ends with
/// status 0 in time. Raises `Error` if it cannot be started.
[[nodiscard]] std::optional<ChildFailure> runChildProgram(std::vector<std::string> arguments,
                                                          const std::string& logFile, double seconds);

} // namespace graphspec::runner
