#include "engine/onnx/export.hpp"
#include "engine/support/file.hpp"
#include "runner/check/artifacts.hpp"
#include "runner/check/expectations.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/graph_json.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/output_file.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/commands/trace_file.hpp"
#include "runner/diagnostics/diff.hpp"
#include "runner/report/dot.hpp"
#include "runner/report/page.hpp"
#include "runner/report/pictures/draw_case.hpp"
#include "runner/spec/registry.hpp"
#include "runner/suite/discovery.hpp"
#include "runner/triage/stages.hpp"

namespace graphspec::runner {
namespace {

constexpr std::string_view compileExamples = R"(Examples:
  graphspec compile model.onnx --set model.dims.batch=4 --emit schedule
  graphspec compile spec.toml --case 'n=3' --emit ir --after const_fold
  graphspec compile model.onnx --diff
  graphspec compile model.onnx --emit onnx -o optimised.onnx)";

struct CompileRequest {
  std::string file;
  CaseChoice choice;
  std::string emit = "ir";
  std::string after;
  std::string output;
  std::string trace;
  bool diff = false;
};

struct Compilation {
  const Graph& graph;
  const Case& testCase;
  std::span<const PassRun> passes;
};

struct Format {
  std::string_view name;
  std::function<std::string(const Compilation&)> print;
  bool binary = false;
  Needs needs = Needs::Decisions;
};

auto ofGraph(std::string (*print)(const Graph&)) {
  return [print](const Compilation& done) { return print(done.graph); };
}

std::string printHtml(const Compilation& done) {
  return htmlPageOfModel(done.testCase.name, drawGraph(done.graph, done.testCase.config, done.passes));
}

std::vector<Format> formats() {
  std::vector<Format> all;
  for (const Artifact& artifact : artifacts()) {
    if (artifact.needs != Needs::Run) {
      all.push_back({artifact.name,
                     [&artifact](const Compilation& done) { return artifact.print(done.graph, {}); }, false,
                     artifact.needs});
    }
  }
  all.push_back({.name = "onnx", .print = ofGraph(exportGraph), .binary = true});
  all.push_back({.name = "dot", .print = ofGraph(printDot), .needs = Needs::Graph});
  all.push_back({"json", ofGraph(printJson)});
  all.push_back({.name = "html", .print = printHtml, .needs = Needs::Graph});
  return all;
}

ExitStatus compileAndEmit(const CompileRequest& request) {
  const Format format = *lookUp(formats(), {}, "artifact", request.emit);
  if (format.binary && request.output.empty() && isTerminal(stdout)) {
    invalid({}, "{} is binary; name a file with -o", format.name);
  }
  const std::string_view after = request.after.empty() ? "" : passNamed(request.after, {});
  const ChosenCases cases(request.file, request.choice);
  Case testCase = cases.readOnlyCase();

  if (format.needs == Needs::Decisions || !after.empty()) {
    requireOurs(testCase.engine.kind, {}, after.empty() ? "--emit " + request.emit : "--after");
  }
  std::vector<PassRun> passes;
  testCase.config.afterPass = [&](const PassRun& run, const Graph&) { passes.push_back(run); };
  Trace trace;
  if (!request.trace.empty()) {
    requireOurs(testCase.engine.kind, {}, "--trace");
    testCase.config.afterPass = trace.observePasses(testCase.config.afterPass);
  }
  testCase.runs = false;
  const Trial trial(testCase, {.checks = {{.after = after}}});
  const std::optional<Fault>& fault = trial.fault;
  if (!request.trace.empty()) {
    trace.write(request.trace);
  }

  // The graph before a pass that fails is the one that most needs looking at.
  const Graph* graph = trial.graph(after);
  if (graph != nullptr) {
    const std::string text = format.print({.graph = *graph, .testCase = testCase, .passes = passes});
    request.output.empty() ? printOut(text) : writeFile(request.output, text);
  } else if (!fault) {
    invalid({}, "the pass {} does not run in this case", after);
  }
  return conclude(fault);
}

ExitStatus compileAndDiff(const CompileRequest& request) {
  if (request.emit != "ir" || !request.trace.empty()) {
    invalid({}, "--diff shows the IR, and cannot go with {}",
            request.trace.empty() ? "--emit " + request.emit : "--trace");
  }
  const std::string_view only = request.after.empty() ? "" : passNamed(request.after, {});
  const ChosenCases cases(request.file, request.choice);
  const Case testCase = cases.readOnlyCase();
  if (!only.empty()) {
    requireOurs(testCase.engine.kind, {}, "--after");
  }
  // Each diff goes out at once, in case the next pass never ends.
  std::string saved;
  const std::optional<Fault> fault = diffStages(testCase, only, [&](const std::string& diff) {
    request.output.empty() ? printOut(paintDiff(diff, Style(stdout))) : void(saved += diff);
  });
  if (!request.output.empty()) {
    writeFile(request.output, saved);
  }
  return conclude(fault);
}

ExitStatus compileFile(CompileRequest request) {
  if (isModelPath(request.output) && request.emit != "onnx") {
    invalid({}, "-o names the model {}, which needs --emit onnx", request.output);
  }
  if (isSpecPath(request.output)) {
    invalid({}, "-o names the spec {}, but compile writes no spec", request.output);
  }
  request.output = prepareOutputFile(request.output);
  request.trace = prepareOutputFile(request.trace);
  return request.diff ? compileAndDiff(request) : compileAndEmit(request);
}

} // namespace

Command compileCommand() {
  const auto request = std::make_shared<CompileRequest>();
  Command command{.name = "compile",
                  .help = "Compile a model and print the result",
                  .examples = compileExamples,
                  .run = [request] { return compileFile(*request); }};
  command.add({
      fileFlag(request->file),
      {.names = "--emit",
       .value = "WHAT",
       .help = "ir (default), schedule, mapping, memory, onnx, dot, json or html",
       .take = into(request->emit),
       .values = [] { return wordsOf(formats()); }},
      {.names = "--after",
       .value = "PASS",
       .help = "Show the graph as this pass left it",
       .take = into(request->after),
       .values = [] { return wordsOf(registry().passes()); }},
      {"--diff", "", "Print what each pass changed, or only the pass of --after", into(request->diff)},
      {"-o,--output", "FILE", "Write to this file", intoPath(request->output)},
      traceFlag(request->trace),
  });
  command.add(choiceFlags(request->choice));
  return command;
}

} // namespace graphspec::runner
