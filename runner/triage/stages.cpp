#include "runner/triage/stages.hpp"

#include "engine/ir/printer.hpp"
#include "engine/onnx/spelled.hpp"
#include "runner/diagnostics/diff.hpp"
#include "runner/diagnostics/vocabulary.hpp"

namespace graphspec::runner {
namespace {

void observeLevels(Case& testCase, const PassObserver& observe) {
  const std::string wanted = testCase.engine.options.level;
  for (const std::string_view level : lookUp(onnxRuntimeOptionDefs(), {}, "option", "level")->choices) {
    testCase.engine.options.level = level;
    const std::string stage = level == "none" ? "import" : fmt::format("level {}", level);
    observe({.pass = stage, .changed = true}, engineOf(testCase).compile(testCase, nullptr)->graph());
    if (level == wanted) {
      return;
    }
  }
}

} // namespace

std::optional<Fault> compileInStages(Case testCase, const PassObserver& observe) {
  testCase.runs = false;
  return attempt(testCase, "compiling", [&] {
    if (testCase.engine.kind == EngineKind::OnnxRuntime) {
      observeLevels(testCase, observe);
    } else if (testCase.engine.kind == EngineKind::Exec) {
      observe({.pass = "import", .changed = true},
              graphAsSpelled(testCase.model(), testCase.config.bindings.dims));
      observe({.pass = "exec", .changed = true}, engineOf(testCase).compile(testCase, nullptr)->graph());
    } else {
      std::ignore = engineOf(testCase).compile(testCase, observe);
    }
  });
}

std::optional<Fault> diffStages(const Case& testCase, std::string_view only,
                                const std::function<void(const std::string&)>& print) {
  std::optional<std::string> before;
  return compileInStages(testCase, [&](const PassRun& run, const Graph& graph) {
    if (before && !run.changed) {
      return;
    }
    std::string after = printGraph(graph);
    if (only.empty() ? before.has_value() : run.pass == only) {
      if (const std::string hunks = unifiedDiff(before.value_or(""), after); !hunks.empty()) {
        print(fmt::format("--- before {0}\n+++ after {0}\n{1}", run.pass, hunks));
      }
    }
    before = std::move(after);
  });
}

} // namespace graphspec::runner
