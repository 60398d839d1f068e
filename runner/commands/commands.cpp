#include "runner/commands/commands.hpp"

namespace graphspec::runner {

std::vector<Command> allCommands() {
  return {
      testCommand(),       //
      compileCommand(),    //
      runCommand(),        //
      benchCommand(),      //
      newCommand(),        //
      explainCommand(),    //
      bisectCommand(),     //
      reduceCommand(),     //
      fuzzCommand(),       //
      coverageCommand(),   //
      listCommand(),       //
      schemaCommand(),     //
      completionCommand(), //
  };
}

} // namespace graphspec::runner
