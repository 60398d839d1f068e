#include "runner/engines/rewritten_model.hpp"

#include "engine/onnx/checker.hpp"
#include "engine/onnx/interface.hpp"
#include "engine/onnx/plain_model.hpp"
#include "engine/onnx/spelled.hpp"
#include "runner/diagnostics/text.hpp"

#include <array>
#include <ranges>

namespace graphspec::runner {
namespace {

/// Parts of the messages with which the interpreter or ONNX Runtime reports a feature that it lacks.
constexpr auto missingFeaturePhrases = std::to_array<std::string_view>(
    {"unknown or unsupported op", "not supported", "does not support", "is unknown; the newest is",
     "is not a registered function/op", "Could not find an implementation"});

/// Throws `UnverifiableModelError` if `error` reports a missing feature, and otherwise `Error`.
[[noreturn]] void throwReferenceError(const Case& testCase, const Model& result, const Error& error) {
  // The name of the scratch directory differs from run to run.
  const std::string message = replaceAll(error.what(), result.contents().path, "{output}");
  if (std::ranges::none_of(missingFeaturePhrases,
                           [&](std::string_view phrase) { return message.contains(phrase); })) {
    throw Error(message);
  }
  const char* help =
      testCase.reference == EngineKind::OnnxRuntime
          ? "--set run=false checks only the graph"
          : "--set reference=onnxruntime runs the ops that ONNX Runtime has, and --set run=false "
            "checks only the graph";
  throw UnverifiableModelError(
      {testCase.locate({}),
       fmt::format("the reference cannot run the engine's model, so its results are not checked: {}",
                   message),
       {{"help", help}}});
}

/// Whether export had to infer the type of an output.
bool hasInferredOutputTypes(const Case& testCase) {
  return testCase.config.dataflow.anchors ||
         std::ranges::any_of(testCase.model().declaredOutputs(),
                             [](const DeclaredType& type) { return !type.dtype || !type.dims; });
}

Model removeOutputTypes(const Model& model) {
  PlainModel plain = plainFormOf(model);
  plain.declaredOutputs.assign(plain.outputs.size(), {});
  return Model::build(plain);
}

class RewrittenModel : public Compiled {
public:
  RewrittenModel(const Case& testCase, Model source, Model result)
      : case_(testCase), source_(std::move(source)), result_(std::move(result)),
        graph_(graphAsSpelled(result_, testCase.config.bindings.dims)),
        // An inferred type may not hold for other inputs, and `run` checks those that the optimiser declared.
        runnable_(hasInferredOutputTypes(testCase) || hasRefinedOutputTypes(source_, result_)
                      ? removeOutputTypes(result_)
                      : result_) {}

  const Graph& graph() override { return graph_; }

  NamedArrays run(const NamedArrays& inputs) override {
    NamedArrays keptInputs = inputs;
    std::erase_if(keptInputs, [&](const auto& input) {
      const SourceValue* value = result_.findValue(input.first);
      return value == nullptr || !value->isInput;
    });
    NamedArrays outputs;
    try {
      outputs = getSession(keptInputs).run(keptInputs);
    } catch (const Error& error) {
      throwReferenceError(case_, result_, error);
    }
    if (const std::optional<std::string> mismatch = findWrongOutputType(source_, result_, inputs, outputs)) {
      failInternally("the engine's model has a wrong interface: {}", *mismatch);
    }
    return outputs;
  }

  void restart() override {
    for (const auto& [inputNames, session] : sessions_) {
      session->restart();
    }
  }

  [[nodiscard]] const Model* getRewrittenModel() const override { return &runnable_; }

private:
  Compiled& getSession(const NamedArrays& inputs) {
    const Strings inputNames(std::from_range, std::views::keys(inputs));
    if (!sessions_.contains(inputNames)) {
      sessions_.emplace(inputNames, compileUnoptimised(case_, runnable_, {.inputs = inputs}));
    }
    return *sessions_.at(inputNames);
  }

  const Case& case_;
  Model source_;
  Model result_;
  Graph graph_;
  Model runnable_;
  /// By the names of the inputs, because a session fixes which initializers are overridden.
  std::map<Strings, std::unique_ptr<Compiled>> sessions_;
};

} // namespace

std::unique_ptr<Compiled> adoptRewrittenModel(const Case& testCase, Model source, Model result) {
  if (const std::optional<std::string> error = findAddedCheckerError(source, result)) {
    fail("it fails ONNX's checker: {}", *error);
  }
  if (const std::optional<Error>& defect = result.contents().defect) {
    throwReferenceError(testCase, result, *defect);
  }
  if (const std::optional<std::string> change =
          findInterfaceChange(source, result, testCase.engine.tools.allowsDroppedInputs)) {
    fail("the interface has changed: {}", *change);
  }
  return std::make_unique<RewrittenModel>(testCase, std::move(source), std::move(result));
}

} // namespace graphspec::runner
