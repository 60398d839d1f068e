#include "runner/check/spec_form.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/document/json_schema.hpp"

namespace graphspec::runner {

Command schemaCommand() {
  return {.name = "schema",
          .help = "Print the JSON Schema of specs, for editors",
          .examples = "Example:\n  graphspec schema > graphspec.schema.json",
          .run = [] {
            printOut(jsonSchemaOf(specForm(), "graphspec spec"));
            return ExitStatus::Success;
          }};
}

} // namespace graphspec::runner
