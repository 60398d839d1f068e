#include "runner/triage/explain.hpp"

#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/diagnostics/text.hpp"

namespace graphspec::runner {
namespace {

constexpr std::string_view explainExamples = R"(Examples:
  graphspec explain model.onnx BatchNormalization   why each was folded, or was not
  graphspec explain spec.toml @relu --case 'n=3'    one op, and its outputs
  graphspec explain spec.toml w.grad                a tensor, and the op that makes it)";

struct ExplainRequest {
  std::string file;
  std::string selector;
  CaseChoice choice;
};

std::string printStory(const Story& story, const Style& style) {
  size_t width = 0;
  for (const Note& event : story.events) {
    width = std::max(width, event.label.size());
  }
  std::string text = style.paint(Colour::Bold, printableName(story.title)) + '\n';
  for (const Note& event : story.events) {
    text += render(Note{fmt::format("{:{}}", event.label, width), onOneLine(event.text)}, style);
  }
  return text;
}

ExitStatus printExplanation(const ExplainRequest& request) {
  const ChosenCases cases(request.file, request.choice);
  const Explanation explanation = explain(cases.readOnlyCase(), request.selector);
  const Style style(stdout);
  for (const Story& story : explanation.stories) {
    printOut(printStory(story, style));
  }
  for (const std::string& caveat : explanation.caveats) {
    printOut(fmt::format("note: {}\n", caveat));
  }
  return conclude(explanation.fault);
}

} // namespace

Command explainCommand() {
  const auto request = std::make_shared<ExplainRequest>();
  Command command{.name = "explain",
                  .help = "Tell why an op was or was not rewritten",
                  .examples = explainExamples,
                  .run = [request] { return printExplanation(*request); }};
  command.add({fileFlag(request->file),
               {.names = "SELECTOR",
                .help = "Type@name[key=value,...], or the name of an op or a tensor",
                .take = into(request->selector),
                .required = true}});
  command.add(choiceFlags(request->choice));
  return command;
}

} // namespace graphspec::runner
