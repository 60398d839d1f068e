#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/output_file.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/document/edit.hpp"
#include "runner/suite/backend_test.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/triage/failure_file.hpp"
#include "runner/workers/interrupt.hpp"

namespace graphspec::runner {
namespace {

constexpr std::string_view reduceExamples = R"(Examples:
  graphspec reduce model.onnx --engine onnxruntime -o small.toml
  graphspec reduce specs/inplace/chain.toml --case 'n=3' -o small.toml)";

struct ReduceRequest {
  std::string file;
  CaseChoice choice;
  std::string output;
  bool force = false;
  WorkerLimits limits;
};

/// Expects what the data set holds, since the reference does not tell the engine wrong.
Value expectingAnswersOf(const std::string& dataSet, const Model& model) {
  Value block = withTolerance({}, toleranceOfDataSet(dataSet));
  for (const auto& [name, answer] : loadDataSetOutputs(dataSet, model)) {
    block = withValueAt(block, {"outputs", name}, dataOf(answer));
  }
  return Value(List{block});
}

/// The failure again, in a case that needs no file.
Failure detach(const Case& testCase, const Symptom& symptom, const std::string& dataSet,
               const WorkerLimits& limits) {
  Reproducer reproducer = blaming({}, [&] { return Reproducer::of(testCase); });
  Reproducer bare = reproducer;
  bare.sections = withoutValueAt(bare.sections, {"expect"});
  bare.tolerance = symptom.tolerance;
  // What the reference shows wrong stays wrong in any smaller model, unlike what was expected of this one.
  if (std::optional<Failure> failure =
          symptom.kind == Finding::Kind::Expectation ? std::nullopt : failureOf(bare, limits);
      failure && failure->symptom.kind == symptom.kind) {
    return *failure;
  }
  if (!dataSet.empty()) {
    reproducer.sections = withValueAt(reproducer.sections, {"reference"}, Value(false));
    reproducer.sections =
        withValueAt(reproducer.sections, {"expect"}, expectingAnswersOf(dataSet, testCase.model()));
  }
  std::optional<Failure> failure = failureOf(std::move(reproducer), limits);
  if (!failure || (dataSet.empty() && failure->symptom.diagnostic.message != symptom.diagnostic.message)) {
    throw SpecError(
        {Span(),
         "the case does not fail in the same way as a spec of its own, so it cannot be reduced",
         {{"found", symptom.diagnostic.message},
          {"note", "goldens, and what a model says of its inner tensors' types, are left behind"}}});
  }
  return *failure;
}

void reduceAndReport(Failure failure, const std::string& origin, const ReduceRequest& request) {
  const size_t before = failure.reproducer.model.nodes.size();
  const DeferredInterrupt deferred;
  std::string_view ending;
  try {
    reduceInto(request.output, failure, origin, request.limits);
  } catch (const Interrupted&) {
    ending = ", until it was interrupted";
  }
  printOut(fmt::format("wrote {}: reduced from {} to {}{}\n{}", request.output, counted(before, "op"),
                       failure.reproducer.model.nodes.size(), ending,
                       describeFailure(failure, request.output, Style(stdout))));
}

ExitStatus reduceFirstFailure(ReduceRequest request) {
  if (!isSpecPath(request.output)) {
    invalid({}, "-o needs the name of a spec, such as small.toml");
  }
  refuseToOverwrite(request.output, request.force);
  request.output = prepareOutputFile(request.output);
  const ChosenCases cases(request.file, request.choice);
  if (const auto failing = cases.findFirstFailure(request.limits)) {
    const Case& testCase = failing->subject.testCase;
    reduceAndReport(detach(testCase, failing->symptom, cases.dataSetOf(failing->position), request.limits),
                    testCase.name, request);
  } else {
    printOut(fmt::format("{} passes, so there is nothing to reduce\n", request.file));
  }
  return ExitStatus::Success;
}

} // namespace

Command reduceCommand() {
  const auto request = std::make_shared<ReduceRequest>();
  Command command{.name = "reduce",
                  .help = "Write the smallest spec that still fails in the same way",
                  .examples = reduceExamples,
                  .run = [request] { return reduceFirstFailure(*request); }};
  command.add({
      fileFlag(request->file),
      {.names = "-o,--output",
       .value = "SPEC",
       .help = "The spec to write",
       .take = into(request->output),
       .required = true},
      {"--force", "", "Replace the file if it exists", into(request->force)},
  });
  command.add(limitFlags(request->limits, request->choice.spec.tools));
  command.add(choiceFlags(request->choice));
  return command;
}

} // namespace graphspec::runner
