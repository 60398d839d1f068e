#pragma once

#include "runner/commands/chosen_cases.hpp"
#include "runner/commands/command.hpp"
#include "runner/workers/task.hpp"

namespace graphspec::runner {

/// The engines that have a name.
[[nodiscard]] Strings engineWords();

[[nodiscard]] Flag ortLibraryFlag(ExternalTools& tools);
/// `--set`, `--engine`, `--ort-lib` and `--threads`.
[[nodiscard]] std::vector<Flag> specFlags(SpecSettings& settings);
/// Those, and `--case`.
[[nodiscard]] std::vector<Flag> choiceFlags(CaseChoice& choice);
/// The FILE of a command that looks at one case.
[[nodiscard]] Flag fileFlag(std::string& file);
/// Sets `jobs` to its default too.
[[nodiscard]] Flag jobsFlag(unsigned& jobs);
/// `--timeout` and `--max-memory`.
[[nodiscard]] std::vector<Flag> limitFlags(WorkerLimits& limits, ExternalTools& tools);

} // namespace graphspec::runner
