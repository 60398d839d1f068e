#include "engine/onnx/export.hpp"
#include "engine/onnx/spelled.hpp"
#include "engine/support/scratch_folder.hpp"
#include "runner/diagnostics/vocabulary.hpp"
#include "runner/engines/engines.hpp"
#include "runner/engines/onnxruntime/optimizers.hpp"
#include "runner/engines/onnxruntime/values.hpp"
#include "runner/engines/reference_types.hpp"

#include <ranges>

namespace graphspec::runner {
namespace ort {
namespace {

/// The library ignores names that it does not know.
const std::string& switchableName(const Value& name, const ExternalTools& tools) {
  if (!lookUp(optimizers(tools), name.span, "ONNX Runtime optimizer", name.string())->switchable) {
    invalid(name.span, "ONNX Runtime always runs {}; it cannot be switched off", name.string());
  }
  return name.string();
}

Settings settingsOf(const Case& testCase) {
  Settings settings{.level = testCase.engine.options.level, .threads = testCase.config.threads};
  for (const Value& name : testCase.engine.options.disable) {
    settings.disabled.push_back(switchableName(name, testCase.engine.tools));
  }
  return settings;
}

/// The library infers sizes by itself, so only a missing rank justifies the time of compiling the reference.
Source exportForLibrary(const Case& testCase, const Model& model, const Bindings& bindings) {
  const TypeLookup lookUpType = makeReferenceTypeLookup(testCase);
  return {.bytes = exportAsBound(model, bindings, testCase.anchorNames(),
                                 [&](const std::string& name, bool isRequired) {
                                   return isRequired ? lookUpType(name, true) : TensorType::dynamic();
                                 })};
}

/// The user's own file if the case changes nothing in it: it may be past what one message can hold.
Source sourceOf(const Case& testCase) {
  const std::string& path = testCase.source->origin.path;
  const Bindings& bindings = testCase.config.bindings;
  if (!path.empty() && !hasExtension(path, ".onnxtxt") && bindings.weights.empty() &&
      bindings.constants.empty() && !testCase.config.dataflow.anchors) {
    return {.path = path};
  }
  return exportForLibrary(testCase, testCase.model(), bindings);
}

Model optimised(const Library& library, const Source& source, Settings settings) {
  const ScratchFolder folder;
  settings.saveAs = folder / "optimised.onnx";
  std::ignore = library.open(source, settings);
  return Model::load(settings.saveAs);
}

class Inference : public Compiled {
public:
  Inference(const Case& testCase, Source source, Settings settings)
      : case_(testCase), library_(Library::get(testCase.engine.tools)), source_(std::move(source)),
        settings_(std::move(settings)), session_(openSession()), outputs_(testCase.anchorNames()) {}

  /// Saving the graph takes time, so the session that runs never does.
  const Graph& graph() override {
    if (!graph_) {
      graph_ = graphAsSpelled(optimised(library_, source_, settings_), case_.config.bindings.dims);
    }
    return *graph_;
  }

  NamedArrays run(const NamedArrays& inputs) override {
    return calling([&] {
      std::vector<const char*> inputNames;
      std::vector<Ort::Value> values;
      for (const auto& [name, array] : inputs) {
        if (array.type().kind != ValueKind::Nothing) {
          inputNames.push_back(name.c_str());
          values.push_back(toValue(array));
        }
      }
      const auto outputNames =
          outputs_ | std::views::transform(&std::string::c_str) | std::ranges::to<std::vector>();
      std::vector<Ort::Value> results =
          session_.Run(Ort::RunOptions(nullptr), inputNames.data(), values.data(), values.size(),
                       outputNames.data(), outputNames.size());
      NamedArrays anchors;
      for (size_t index = 0; index < results.size(); ++index) {
        anchors[outputs_[index]] = toArray(std::move(results[index]), declaredType(outputs_[index]));
      }
      return anchors;
    });
  }

private:
  [[nodiscard]] Ort::Session openSession() const {
    try {
      return library_.open(source_, settings_);
    } catch (const Error&) {
      // For an element type that it lacks, the library reports an invalid model.
      for (const SourceValue& value : case_.model().values()) {
        checkElementType(value.dtype);
      }
      for (const DeclaredType& output : case_.model().declaredOutputs()) {
        checkElementType(output.dtype.value_or(DType::Float));
      }
      throw;
    }
  }

  [[nodiscard]] DType declaredType(const std::string& output) const {
    const Model& model = case_.model();
    const auto index =
        static_cast<size_t>(std::ranges::find(model.outputs(), output) - model.outputs().begin());
    return index < model.declaredOutputs().size()
               ? model.declaredOutputs()[index].dtype.value_or(DType::Float)
               : DType::Float;
  }

  const Case& case_;
  const Library& library_;
  Source source_;
  Settings settings_;
  Ort::Session session_;
  Strings outputs_;
  std::optional<Graph> graph_;
};

class OnnxRuntime : public Engine {
public:
  [[nodiscard]] std::unique_ptr<Compiled> compile(const Case& testCase, PassObserver) const override {
    return std::make_unique<Inference>(testCase, sourceOf(testCase), settingsOf(testCase));
  }

  [[nodiscard]] std::vector<Described> passes(const ExternalTools& tools) const override {
    std::vector<Described> described;
    for (const Optimizer& optimizer : optimizers(tools)) {
      described.push_back({.name = optimizer.name, .help = optimizer.help});
    }
    return described;
  }

  [[nodiscard]] std::vector<std::string_view> timedPasses(const ExternalTools& tools) const override {
    std::vector<Optimizer> transformers = optimizers(tools);
    std::erase_if(transformers, [](const Optimizer& each) { return !each.transformer.empty(); });
    return namesOf(transformers);
  }

  [[nodiscard]] std::vector<PassRun> profile(const Case& testCase) const override {
    std::vector<PassRun> runs;
    Settings settings = settingsOf(testCase);
    settings.runs = &runs;
    std::ignore = Library::get(testCase.engine.tools).open(sourceOf(testCase), settings);
    return runs;
  }

  void checkSwitch(const Value& name, const ExternalTools& tools) const override {
    std::ignore = switchableName(name, tools);
  }

  bool switchOff(Case& testCase, const Value& name) const override {
    OnnxRuntimeOptions& options = testCase.engine.options;
    const bool wasOn = options.level != "none" && !std::ranges::contains(options.disable, name);
    options.disable.push_back(name);
    return wasOn;
  }
};

} // namespace
} // namespace ort

const Engine& onnxRuntimeEngine() {
  static const ort::OnnxRuntime engine;
  return engine;
}

Model optimiseWithOnnxRuntime(const Case& testCase) {
  return ort::optimised(ort::Library::get(testCase.engine.tools), ort::sourceOf(testCase),
                        ort::settingsOf(testCase));
}

std::unique_ptr<Compiled> runUnoptimisedOnOnnxRuntime(const Case& testCase, const Model& model,
                                                      const Bindings& bindings) {
  ort::Source source = &model == &testCase.model() ? ort::sourceOf(testCase)
                                                   : ort::exportForLibrary(testCase, model, bindings);
  return std::make_unique<ort::Inference>(testCase, std::move(source), ort::Settings{.level = "none"});
}

} // namespace graphspec::runner
