#include "engine/ir/subgraph.hpp"
#include "libfuzzer/targets.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/judge.hpp"

namespace graphspec::runner::libfuzzer {
namespace {

constexpr size_t casesPerSpec = 2;
constexpr size_t mostNodes = 1000;
constexpr int64_t mostBatches = 16;

/// A valid model may run for as long as it likes, which libFuzzer would take for a hang.
bool runsQuickly(const Case& testCase, const Graph& outermost) {
  // A gradient check runs the model twice for each element.
  const int64_t mostElements = testCase.config.training ? 1 << 10 : 1 << 14;
  const auto isQuick = [&](const Graph* graph) {
    return std::ranges::none_of(graph->ops(), [&](OpId id) { return (*graph)[id].typeName() == "Loop"; }) &&
           std::ranges::all_of(graph->tensors(), [&](TensorId id) {
             const TensorType& type = (*graph)[id].type;
             return type.isDynamic() || type.elements() <= mostElements;
           });
  };
  return testCase.steps <= mostBatches / testCase.config.batchesPerRun() &&
         std::ranges::all_of(withSubgraphs(outermost), isQuick);
}

void tryModel(const std::string& path) {
  const Spec spec("model", path, {});
  const Case testCase = spec.readCase(0);
  Graph graph = compile(testCase.model(), testCase.config);
  if (runsQuickly(testCase, graph)) {
    Session(std::move(graph), testCase.config).run(testCase.makeInputs());
  }
}

void tryCase(const Spec& spec, size_t index) {
  const Case testCase = spec.readCase(index);
  std::ignore = readExpectations(testCase);
  if (testCase.model().nodes().size() > mostNodes ||
      !runsQuickly(testCase, compile(testCase.model(), testCase.config))) {
    return;
  }
  for (const Diagnostic& failure : Judge(spec, false).judgeCase(index).failures) {
    if (failure.message.starts_with("internal error")) {
      failInternally("{}", render(failure, {}));
    }
  }
}

} // namespace

void trySpec(std::string_view bytes) {
  const Spec spec(asFile("spec.toml", bytes), {});
  for (size_t index = 0; index < std::min(spec.caseCount(), casesPerSpec); ++index) {
    // Another engine's faults are its own.
    if (spec.engineIn(index).isOurs() && spec.document().find("reference") == nullptr) {
      allowingRefusal([&] { tryCase(spec, index); });
    }
  }
}

void tryModelText(std::string_view bytes) { tryModel(asFile("model.onnxtxt", bytes)); }
void tryModelFile(std::string_view bytes) { tryModel(asFile("model.onnx", bytes)); }

} // namespace graphspec::runner::libfuzzer
