#include "runner/triage/bisect.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/shared_flags.hpp"

namespace graphspec::runner {
namespace {

constexpr std::string_view bisectExamples = R"(Examples:
  graphspec bisect specs/inplace/chain.toml --case 'n=3'
  graphspec bisect model.onnx --engine onnxruntime)";

struct BisectRequest {
  std::string file;
  CaseChoice choice;
  WorkerLimits limits;
};

std::string describeCause(const Suspect& suspect, const Style& style) {
  const Cause cause = bisect(suspect);
  std::vector<Note> notes{{"cause", cause.name() + (cause.op.empty() ? "" : ", at " + cause.op)}};
  notes.append_range(cause.notes);
  if (suspect.symptom.kind != Finding::Kind::Fault && suspect.testCase.runs) {
    if (const std::optional<Note> tensor = findFirstWrongTensor(suspect)) {
      notes.insert(notes.begin() + 1, *tensor);
    }
  }
  std::string text;
  for (const Note& note : notes) {
    text += render(note, style);
  }
  return text;
}

ExitStatus bisectFirstFailure(const BisectRequest& request) {
  const ChosenCases cases(request.file, request.choice);
  if (const auto failing = cases.findFirstFailure(request.limits)) {
    const auto& [testCase, examine] = failing->subject;
    const Style style(stdout);
    printOut(fmt::format("{} {}\n{}\n", style.paint(Colour::Red, "FAIL"), printableName(testCase.name),
                         render(failing->symptom.diagnostic, style)));
    printOut(describeCause({testCase, examine, failing->symptom, request.limits}, style));
  } else {
    printOut(fmt::format("{} passes, so there is nothing to bisect\n", request.file));
  }
  return ExitStatus::Success;
}

} // namespace

Command bisectCommand() {
  const auto request = std::make_shared<BisectRequest>();
  Command command{.name = "bisect",
                  .help = "Name the pass or optimizer that breaks a case",
                  .examples = bisectExamples,
                  .run = [request] { return bisectFirstFailure(*request); }};
  command.add({fileFlag(request->file)});
  command.add(limitFlags(request->limits, request->choice.spec.tools));
  command.add(choiceFlags(request->choice));
  return command;
}

} // namespace graphspec::runner
