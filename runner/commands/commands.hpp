#pragma once

#include "runner/commands/command.hpp"

// Each command is declared and carried out in a file of its name.
namespace graphspec::runner {

/// In the order that help shows them.
[[nodiscard]] std::vector<Command> allCommands();

[[nodiscard]] Command testCommand();
[[nodiscard]] Command compileCommand();
[[nodiscard]] Command runCommand();
[[nodiscard]] Command benchCommand();
[[nodiscard]] Command newCommand();
[[nodiscard]] Command bisectCommand();
[[nodiscard]] Command explainCommand();
[[nodiscard]] Command coverageCommand();
[[nodiscard]] Command reduceCommand();
[[nodiscard]] Command fuzzCommand();
[[nodiscard]] Command listCommand();
[[nodiscard]] Command schemaCommand();
[[nodiscard]] Command completionCommand();

} // namespace graphspec::runner
