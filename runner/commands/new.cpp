#include "engine/support/file.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/output_file.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/document/edit.hpp"
#include "runner/document/print_toml.hpp"
#include "runner/suite/backend_test.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/triage/first_spec.hpp"

#include <filesystem>

namespace graphspec::runner {
namespace {

constexpr std::string_view newExamples = R"(Examples:
  graphspec new model.onnx
  graphspec new model.onnx --set model.dims.batch=4 -o specs/model.toml
  graphspec new model.onnx --engine onnxruntime)";

struct NewRequest {
  std::string model;
  std::string output;
  bool force = false;
  SpecSettings settings;
};

/// The model, with a backend-test folder's first data set and whatever `--set` adds.
Value startingDocument(const std::string& path, const std::string& name, const SpecSettings& settings) {
  const std::string file = isFolder(path) ? path + "/model.onnx" : path;
  const Spec spec(name, file, settings);
  // Read here, a fault names what the user gave, and not a draft that they never saw.
  const Case testCase = spec.readCase(0);
  Value document =
      withValueAt(spec.document(), {"description"}, Value(fmt::format("What compiling does to {}.", name)));

  if (const Strings dataSets = isFolder(path) ? dataSetsIn(path) : Strings(); !dataSets.empty()) {
    FilesByName files;
    std::ignore = blaming({}, [&] { return loadDataSetInputs(dataSets.front(), testCase.model(), &files); });
    for (const auto& [input, data] : files) {
      if (findAt(document, {"inputs", input}) == nullptr) {
        document = withValueAt(document, {"inputs", input, "file"}, Value(data));
      }
    }
  }
  return document;
}

ExitStatus writeFirstSpec(const NewRequest& request) {
  namespace fs = std::filesystem;
  const std::string path = withoutTrailingSlashes(request.model);
  if (isSpecPath(path)) {
    invalid({}, "{} is a spec already; new takes a model or a backend-test folder", path);
  }
  const std::string name = isFolder(path) ? fs::canonical(path).filename() : fs::path(path).stem();
  const std::string output = request.output.empty() ? name + ".toml" : request.output;
  if (isModelPath(output)) {
    invalid({}, "-o names the model {}, but new writes a spec", output);
  }
  refuseToOverwrite(output, request.force);
  const std::string file = prepareOutputFile(output);

  const FirstSpec spec = draftFirstSpec(startingDocument(path, name, request.settings), request.settings);
  const Style style(stdout);
  for (const Note& note : spec.notes) {
    printOut(render(note, style));
  }
  if (!spec.failures.empty()) {
    std::ranges::for_each(spec.failures, printError);
    return ExitStatus::Failure;
  }
  writeFile(file, printToml(withFilesRelativeTo(spec.document, fs::absolute(output).parent_path())));
  const SpecSettings tools{.tools = request.settings.tools};
  printOut(
      fmt::format("wrote {}\n{}", output,
                  render(Note{"run", "graphspec test " + shellQuoted(output) + tools.asFlags()}, style)));
  return ExitStatus::Success;
}

} // namespace

Command newCommand() {
  const auto request = std::make_shared<NewRequest>();
  Command command{.name = "new",
                  .help = "Write a passing spec for a model",
                  .examples = newExamples,
                  .run = [request] { return writeFirstSpec(*request); }};
  command.add({
      {.names = "MODEL",
       .help = "A model or a backend-test folder",
       .take = into(request->model),
       .required = true},
      {"-o,--output", "SPEC", "Where to write it (default: the model's name, with .toml)",
       intoPath(request->output)},
      {"--force", "", "Replace the file if it exists", into(request->force)},
  });
  command.add(specFlags(request->settings));
  return command;
}

} // namespace graphspec::runner
