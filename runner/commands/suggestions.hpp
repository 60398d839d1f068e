#pragma once

#include "runner/commands/command.hpp"

namespace graphspec::runner {

struct Suggestion {
  std::string word;
  std::string help;
};

/// What the last word of a command line may become. Nothing, where a file's name would do.
[[nodiscard]] std::vector<Suggestion> suggestNext(const std::vector<Command>& commands,
                                                  std::string_view line);

} // namespace graphspec::runner
