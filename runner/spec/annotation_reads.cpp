#include "runner/spec/annotation_reads.hpp"

#include "runner/spec/capabilities.hpp"
#include "runner/spec/registry.hpp"

#include <algorithm>
#include <map>

namespace graphspec::runner {
namespace {

/// Before the `place` pass, the graph shows every placement annotation, whatever the sharding mode is.
bool inspectsRawPlacement(const Case& testCase, std::string_view key) {
  const auto isInExpectation = [&](const Value& block) {
    return inspectsGraphBefore(block, "place") &&
           (block.find("golden") != nullptr || block.json().contains(key));
  };
  const auto isInSelector = [&](const Value& block) {
    return std::ranges::any_of(block.table(), [&](const Entry& entry) {
      const size_t bracket = entry.key.rfind('[');
      return bracket != std::string::npos && entry.key.find(key, bracket) != std::string::npos;
    });
  };
  return std::ranges::any_of(testCase.expectations, isInExpectation) ||
         std::ranges::any_of(getAnnotateBlocks(testCase), isInSelector);
}

/// Decides each annotation key once per case, since a case may have thousands of entries.
class AnnotationReaderFinder {
public:
  explicit AnnotationReaderFinder(const Case& testCase)
      : case_(testCase), options_(testCase.config.options), capabilities_(testCase),
        expectsError_(std::ranges::any_of(
            testCase.expectations, [](const Value& block) { return block.find("error") != nullptr; })) {}

  /// Returns the settings that would give `key` a reader, or an empty string if it has one.
  [[nodiscard]] std::string_view findMissingSettings(const std::string& key) {
    const auto [entry, isNew] = missingSettings_.try_emplace(key);
    if (isNew && !expectsError_) {
      entry->second = computeMissingSettings(key);
    }
    return entry->second;
  }

  /// Returns whether the pass, pattern or rule `name` can rewrite an op in this case.
  [[nodiscard]] bool readsExclusion(std::string_view name) const {
    const auto ownSwitch = options_.switches.find(name);
    const bool isSwitchedOff = ownSwitch != options_.switches.end() && !ownSwitch->second;
    return expectsError_ || (!isSwitchedOff && isRewriterEnabled(name.substr(0, name.find('/'))));
  }

private:
  [[nodiscard]] std::string_view computeMissingSettings(std::string_view key) const {
    if (key == "ipu" && !readsPlacementAnnotation(case_, key)) {
      return R"(options.sharding = "manual" or "phases")";
    }
    if (key == "stage" && !readsPlacementAnnotation(case_, key)) {
      return R"(options.sharding = "manual" and options.pipeline = true)";
    }
    if (key == "phase" && !readsPlacementAnnotation(case_, key)) {
      return R"(options.sharding = "phases")";
    }
    if (key == "recompute" && !hasBackwardPass()) {
      return "[training] with a floating-point weight or an anchored gradient";
    }
    return key == "inplace_priority" && !options_.inplace ? "options.inplace = true" : "";
  }

  [[nodiscard]] bool hasBackwardPass() const {
    return case_.config.training && capabilities_.contains({Capability::BackwardPass});
  }

  [[nodiscard]] bool isRewriterEnabled(std::string_view name) const {
    const auto pass = std::ranges::find(registry().pipeline(), name, &Pass::name);
    if (pass == registry().pipeline().end()) {
      return options_.patterns.enables(name);
    }
    if (name == "patterns") {
      return std::ranges::any_of(registry().patterns(), [&](const Pattern& pattern) {
        return options_.patterns.enables(pattern.name);
      });
    }
    if (name == "recompute") {
      return capabilities_.contains({Capability::Recomputation});
    }
    if (name == "inplace") {
      return options_.inplace;
    }
    if (name == "merge_copies") {
      return options_.mergeCopies && capabilities_.contains({Capability::Ipu, 1});
    }
    if (name == "decompose_grad_sum") {
      return options_.decomposeGradSum && capabilities_.contains({Capability::BackwardPass});
    }
    if (name == "offload") {
      return !options_.offload.empty();
    }
    // This includes the mandatory passes, since a spec may assert that they ignore `exclude`.
    return pass->isOn(options_);
  }

  const Case& case_;
  const Options& options_;
  Capabilities capabilities_;
  /// The expected error may be that the options do not allow the annotation.
  bool expectsError_;
  std::map<std::string, std::string_view> missingSettings_;
};

void addEntryReads(const Entry& entry, AnnotationReaderFinder& finder, std::vector<AnnotationRead>& reads) {
  if (entry.value.table().empty() && !entry.value.rendered) {
    reads.push_back({entry.keySpan, fmt::format("the annotation of '{}' is empty; give it a key such as "
                                                "priority, or remove it",
                                                entry.key)});
  }
  for (const Entry& field : entry.value.table()) {
    if (field.key == "exclude") {
      for (const Value& name : field.value.list()) {
        reads.push_back({name.span, finder.readsExclusion(name.string())
                                        ? ""
                                        : fmt::format("no case reads the exclusion of '{}' from '{}': it is "
                                                      "disabled in every case; enable it in some case, "
                                                      "or remove it from exclude",
                                                      name.string(), entry.key)});
      }
    } else if (field.key != "priority") {
      const std::string_view settings = finder.findMissingSettings(field.key);
      reads.push_back({field.keySpan,
                       settings.empty() ? ""
                                        : fmt::format("no case reads the annotation '{}' of '{}'; give a "
                                                      "case that it applies to {}, or remove the annotation",
                                                      field.key, entry.key, settings)});
    }
  }
}

Table removeUnreadFields(Table fields, AnnotationReaderFinder& finder) {
  for (Entry& field : fields) {
    if (field.key == "exclude") {
      List names = field.value.list();
      std::erase_if(names, [&](const Value& name) { return !finder.readsExclusion(name.string()); });
      field.value = Value(std::move(names));
    }
  }
  std::erase_if(fields, [&](const Entry& field) { return !finder.findMissingSettings(field.key).empty(); });
  return fields;
}

} // namespace

std::vector<AnnotationRead> listAnnotationReads(const Case& testCase) {
  std::vector<AnnotationRead> reads;
  if (getAnnotateBlocks(testCase).empty()) {
    return reads;
  }
  AnnotationReaderFinder finder(testCase);
  for (const Value& block : getAnnotateBlocks(testCase)) {
    for (const Entry& entry : block.table()) {
      addEntryReads(entry, finder, reads);
    }
  }
  return reads;
}

List removeUnreadAnnotations(const Case& testCase) {
  AnnotationReaderFinder finder(testCase);
  List blocks;
  for (const Value& block : getAnnotateBlocks(testCase)) {
    Table entries = block.table();
    for (Entry& entry : entries) {
      entry.value = Value(removeUnreadFields(entry.value.table(), finder));
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.value.table().empty(); });
    if (!entries.empty()) {
      blocks.emplace_back(std::move(entries));
    }
  }
  return blocks;
}

std::span<const Value> getAnnotateBlocks(const Case& testCase) {
  const Value* blocks = testCase.sections.find("annotate");
  return blocks == nullptr ? std::span<const Value>() : std::span(blocks->list());
}

bool readsPlacementAnnotation(const Case& testCase, std::string_view key) {
  const Options& options = testCase.config.options;
  const bool isManual = options.sharding == "manual";
  const bool isPhased = options.sharding == "phases";
  return (key == "ipu" && (isManual || isPhased)) || (key == "stage" && isManual && options.pipeline) ||
         (key == "phase" && isPhased) || inspectsRawPlacement(testCase, key);
}

bool inspectsGraphBefore(const Value& block, std::string_view pass) {
  const Value* after = block.find("after");
  const std::span<const Pass> pipeline = registry().pipeline();
  return after != nullptr && after->isString() &&
         std::ranges::find(pipeline, std::string_view(after->string()), &Pass::name) <
             std::ranges::find(pipeline, pass, &Pass::name);
}

} // namespace graphspec::runner
