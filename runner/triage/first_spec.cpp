#include "runner/triage/first_spec.hpp"

#include "engine/ir/subgraph.hpp"
#include "engine/onnx/spelled.hpp"
#include "engine/support/file.hpp"
#include "engine/support/scratch_folder.hpp"
#include "runner/check/judge.hpp"
#include "runner/check/trial.hpp"
#include "runner/document/edit.hpp"
#include "runner/document/print_toml.hpp"
#include "runner/engines/onnxruntime/optimizers.hpp"

#include <filesystem>

namespace graphspec::runner {
namespace {

using TypeCounts = std::map<std::string, int64_t>;

/// A first axis is most often a batch. The other size survives five halvings of an image.
constexpr int64_t firstAxisSize = 1;
constexpr int64_t laterAxisSize = 32;

/// A document, read back as `test` would read its file.
class Draft {
public:
  Draft(const Value& document, const SpecSettings& settings) {
    const std::string path = folder_ / "draft.toml";
    writeFile(path, printToml(withFilesRelativeTo(document, folder_.path())));
    spec_.emplace(path, SpecSettings{.threads = settings.threads, .tools = settings.tools});
  }

  const Spec& operator*() const { return *spec_; }
  const Spec* operator->() const { return &*spec_; }

private:
  ScratchFolder folder_;
  std::optional<Spec> spec_;
};

TypeCounts countTypes(const Graph& whole) {
  TypeCounts counts;
  for (const Graph* graph : withSubgraphs(whole)) {
    for (const OpId id : graph->ops()) {
      ++counts[(*graph)[id].typeName()];
    }
  }
  return counts;
}

/// All counts if none changed, since a spec must expect something.
Value changedCounts(TypeCounts before, TypeCounts after) {
  const bool unchanged = before == after;
  for (const auto& [type, count] : before) {
    after.try_emplace(type, 0);
  }
  Table entries;
  for (const auto& [type, count] : after) {
    if (unchanged || count != before[type]) {
      entries.push_back({.key = type, .value = Value(count)});
    }
  }
  return Value(entries.empty() ? Table{{.key = "*", .value = Value(int64_t{0})}} : std::move(entries));
}

class SpecDrafter {
public:
  SpecDrafter(Value document, const SpecSettings& settings)
      : result_{std::move(document)}, settings_(settings) {}

  FirstSpec run() && {
    settleCase();
    countOps();
    if (result_.failures.empty()) {
      keepSwitchesThatMatter();
    }
    // The draft's file is gone, and the user never saw it.
    for (Diagnostic& failure : result_.failures) {
      failure.path.clear();
    }
    return std::move(result_);
  }

private:
  void set(const DottedKey& path, Value value) {
    result_.document = withValueAt(result_.document, path, std::move(value));
  }

  void settleCase() {
    const Draft draft(result_.document, settings_);
    const Case testCase = draft->readCase(0);
    DimBindings dims = testCase.config.bindings.dims;
    for (const SourceValue& value : testCase.model().values()) {
      for (size_t axis = 0; value.dims && !value.initializer && axis < value.dims->size(); ++axis) {
        const std::string& symbol = (*value.dims)[axis].symbol;
        const int64_t size = axis == 0 ? firstAxisSize : laterAxisSize;
        if (!symbol.empty() && dims.try_emplace(symbol, size).second) {
          set({"model", "dims", symbol}, Value(size));
          result_.notes.push_back(
              {"note", fmt::format("{} is taken to be {}; --set model.dims.{}=N changes that", symbol, size,
                                   symbol)});
        }
      }
    }
    // Above this level the graph depends on the CPU.
    if (testCase.engine.kind == EngineKind::OnnxRuntime &&
        findAt(result_.document, {"options", "level"}) == nullptr) {
      set({"options", "level"}, Value(std::string("extended")));
    }
  }

  void countOps() {
    const Draft draft(result_.document, settings_);
    Case testCase = draft->readCase(0);
    testCase.config.mayRewrite = [&](const Rewrite& rewrite) {
      suspect(rewrite.rule.substr(0, rewrite.rule.find('/')));
      return true;
    };
    const Trial trial(testCase, {.checks = {{.after = "import"}}});
    const Graph* compiled = trial.graph({});
    if (compiled == nullptr) {
      result_.failures.push_back(trial.fault->diagnostic);
      return;
    }
    if (trial.fault) {
      set({"run"}, Value(false));
      result_.notes.push_back(
          {"note", "the spec only compiles, until you give it [inputs] that suit the model: " +
                       trial.fault->diagnostic.message});
    }
    const TypeCounts before = countTypes(
        testCase.engine.isOurs() ? *trial.graph("import")
                                 : graphAsSpelled(testCase.model(), testCase.config.bindings.dims));
    set({"expect", "ops"}, changedCounts(before, countTypes(*compiled)));
    if (testCase.engine.kind == EngineKind::OnnxRuntime) {
      suspectOptimizers(testCase);
    }
  }

  void suspect(std::string_view name) {
    if (!std::ranges::contains(switches_, name)) {
      switches_.emplace_back(name);
    }
  }

  void suspectOptimizers(const Case& testCase) {
    const std::vector<ort::Optimizer>& all = ort::optimizers(testCase.engine.tools);
    for (const PassRun& run : engineOf(testCase).profile(testCase)) {
      const bool hasRules = std::ranges::contains(all, run.pass, &ort::Optimizer::transformer);
      for (const ort::Optimizer& optimizer : all) {
        if (run.changed && (hasRules ? optimizer.transformer : optimizer.name) == run.pass) {
          suspect(optimizer.name);
        }
      }
    }
  }

  void keepSwitchesThatMatter() {
    const Draft draft(withValueAt(result_.document, {"fails_without"}, listOf(switches_)), settings_);
    Judge judge(*draft, /*updatesGoldens=*/false);
    result_.failures = judge.judgeCase(0).failures;
    const EngineChoice engine = draft->engineIn(0);
    std::erase_if(switches_, [&](const std::string& name) {
      try {
        engineOf(engine.kind).checkSwitch(Value(name), engine.tools);
      } catch (const SpecError&) {
        return true; // Not all that rewrites can be switched off.
      }
      return judge.judgeWithout(Value(name)).verdict != Verdict::Passed;
    });
    if (!switches_.empty()) {
      set({"fails_without"}, listOf(switches_));
    }
  }

  FirstSpec result_;
  const SpecSettings& settings_;
  /// What had a part in compiling.
  Strings switches_;
};

} // namespace

FirstSpec draftFirstSpec(Value document, const SpecSettings& settings) {
  return SpecDrafter(std::move(document), settings).run();
}

Value withFilesRelativeTo(const Value& document, const std::string& folder) {
  namespace fs = std::filesystem;
  if (!document.isTable()) {
    return document;
  }
  Table entries = document.table();
  for (Entry& entry : entries) {
    if (entry.key == "file" && entry.value.isString()) {
      // Only folders are resolved: a model that is a link finds its external data beside the link.
      const fs::path file = fs::absolute(entry.value.string());
      entry.value = Value((fs::relative(file.parent_path(), fs::absolute(folder)) / file.filename())
                              .lexically_normal()
                              .string());
    } else {
      entry.value = withFilesRelativeTo(entry.value, folder);
    }
  }
  return Value(std::move(entries));
}

} // namespace graphspec::runner
