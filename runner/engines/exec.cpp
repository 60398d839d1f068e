#include "engine/onnx/export.hpp"
#include "engine/support/file.hpp"
#include "engine/support/scratch_folder.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/engines/child_program.hpp"
#include "runner/engines/engines.hpp"
#include "runner/engines/reference_types.hpp"
#include "runner/engines/rewritten_model.hpp"
#include "runner/workers/activity.hpp"

#include <chrono>

namespace graphspec::runner {
namespace {

constexpr std::string_view commandPass = "command";
constexpr size_t maxQuotedLines = 20;
constexpr size_t maxQuotedBytes = 4000;

/// The end of the log, where a program says why it stopped.
std::string quoteLog(const std::string& logFile) {
  const MappedFile log(logFile);
  const std::string_view end =
      log.bytes().substr(log.bytes().size() - std::min(log.bytes().size(), maxQuotedBytes));
  if (trim(end).empty()) {
    return "; it printed nothing";
  }
  const std::vector<std::string_view> lines = splitLines(end);
  std::string text = "; it printed:";
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), maxQuotedLines))) {
    text += "\n    | " + onOneLine(line);
  }
  return text;
}

class Exec : public Engine {
public:
  [[nodiscard]] std::unique_ptr<Compiled> compile(const Case& testCase, PassObserver) const override {
    const ExternalTools& tools = testCase.engine.tools;
    const ScratchFolder folder;
    const std::string input = folder / "input.onnx";
    const std::string output = folder / "output.onnx";
    const std::string log = folder / "log";
    Strings arguments = blaming({}, [&] { return splitArguments(tools.command); });
    if (!tools.command.contains("{input}") || !tools.command.contains("{output}")) {
      invalid({},
              "the command must have both {{input}} and {{output}}, for the files that it reads and writes");
    }
    for (std::string& argument : arguments) {
      argument = replaceAll(replaceAll(argument, "{input}", input), "{output}", output);
    }
    const std::string bytes = exportAsBound(testCase.model(), testCase.config.bindings,
                                            testCase.anchorNames(), makeReferenceTypeLookup(testCase));
    // A write error is graphspec's own, so it must not satisfy `error` or `xfail`.
    blaming({}, [&] { writeFile(input, bytes); });
    // The command may overwrite its input file.
    Model source = Model::load(input);
    // The command's limit is only just below the case's.
    restartClock();
    // A spec can expect a refusal, but not a crash, a hang or a broken model.
    if (const std::optional<ChildFailure> failure =
            blaming({}, [&] { return runChildProgram(arguments, log, tools.commandSeconds); })) {
      const std::string message =
          fmt::format("the command {} {}{}", arguments[0], failure->how, quoteLog(log));
      if (failure->deliberate) {
        throw Error(message);
      }
      throw InternalError(message);
    }
    try {
      return adoptRewrittenModel(testCase, std::move(source), Model::load(output));
    } catch (const Error& error) {
      // The folder's name differs from run to run.
      failInternally("the command {} wrote no valid model: {}{}", arguments[0],
                     replaceAll(error.what(), output, "{output}"), quoteLog(log));
    }
  }

  [[nodiscard]] std::vector<Described> passes(const ExternalTools&) const override {
    return {{commandPass, "All that the command does."}};
  }

  [[nodiscard]] std::vector<PassRun> profile(const Case& testCase) const override {
    const auto start = std::chrono::steady_clock::now();
    std::ignore = compile(testCase, nullptr);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return {{.pass = commandPass, .seconds = elapsed.count(), .changed = true}};
  }

  void checkSwitch(const Value& name, const ExternalTools&) const override {
    invalid(name.span, "an exec engine has nothing that fails_without could switch off");
  }

  bool switchOff(Case&, const Value&) const override { return false; }
};

} // namespace

const Engine& execEngine() {
  static const Exec engine;
  return engine;
}

} // namespace graphspec::runner
