#include "runner/spec/capabilities.hpp"

#include "engine/onnx/contents.hpp"
#include "engine/passes/roots.hpp"
#include "runner/spec/annotation_reads.hpp"
#include "runner/spec/case.hpp"

#include <algorithm>
#include <ranges>

namespace graphspec::runner {
namespace {

/// Above every valid IPU, stage and phase, and low enough that computing a count cannot overflow.
constexpr int64_t maxPlacementIndex = int64_t{1} << 40;

int64_t toPlacementCount(int64_t maxIndex) { return std::clamp<int64_t>(maxIndex, 0, maxPlacementIndex) + 1; }

/// Follows the rule by which import makes a value a weight.
bool isFloatWeight(const SourceValue& value, const Bindings& bindings) {
  if (!isFloat(value.dtype)) {
    return false;
  }
  return bindings.weights.contains(value.name) ||
         (value.initializer && (value.isInput || value.initializer.type().rank() > 0) &&
          !bindings.constants.contains(value.name) && !bindings.inputs.contains(value.name));
}

bool anchorsGradient(const Case& testCase) {
  const auto& anchors = testCase.config.dataflow.anchors;
  return anchors && std::ranges::any_of(*anchors, [](const Anchor& anchor) {
           return anchor.tensor.ends_with(passes::gradientSuffix);
         });
}

bool inspectsUnprunedGraph(const Case& testCase) {
  return std::ranges::any_of(testCase.expectations,
                             [](const Value& block) { return inspectsGraphBefore(block, "optimizer"); });
}

/// Returns the highest value of the annotation `key`, or 0 if there is none. A boolean counts as 0 or 1.
int64_t findMaxAnnotation(const Case& testCase, std::string_view key) {
  int64_t maxValue = 0;
  for (const Value& block : getAnnotateBlocks(testCase)) {
    for (const Entry& entry : block.table()) {
      if (const Value* value = entry.value.find(key)) {
        maxValue = std::max(maxValue, value->isBoolean() ? int64_t{value->boolean()} : value->integer());
      }
    }
  }
  return maxValue;
}

/// Returns the highest value of an integer node attribute, subgraphs included, or -1 if no node has it.
int64_t findMaxAttribute(const DecodedGraph& graph, std::string_view name) {
  int64_t maxValue = -1;
  for (const DecodedNode& node : graph.nodes) {
    if (const auto* value = std::get_if<int64_t>(node.attributes.find(name))) {
      maxValue = std::max(maxValue, *value);
    }
    for (const auto& body : node.graphs | std::views::values) {
      maxValue = std::max(maxValue, findMaxAttribute(*body, name));
    }
  }
  return maxValue;
}

} // namespace

std::string RequiredCapability::explainAbsence() const {
  switch (capability) {
  case Capability::Ops:
    return "no case has an anchor or a weight update, so every op is pruned; list a tensor in "
           "dataflow.anchors";
  case Capability::Training: return "no case trains; add [training]";
  case Capability::BackwardPass:
    return "no case has a backward pass or a gradient; add [training] with a floating-point weight or an "
           "anchored gradient";
  case Capability::WeightUpdate:
    return "no case updates a weight; add [training] with a floating-point weight";
  case Capability::Replication:
    return "no case has replicas or gradients to reduce; set options.replicas above 1";
  case Capability::Recomputation:
    return "no case has a recomputed op; train with options.recompute, or with an op annotated recompute = "
           "true";
  case Capability::Offloading:
    return R"(no case can use remote memory; set options.sharding = "phases" and options.offload)";
  case Capability::Ipu:
    return fmt::format("no case can use IPU {}; set options.sharding, and device.ipus above {}", index,
                       index);
  case Capability::Stage:
    return fmt::format("no case has pipeline stage {}; set options.pipeline, with enough stages", index);
  case Capability::Phase:
    return fmt::format(
        "no case has execution phase {}; set options.sharding = \"phases\", with enough phases", index);
  case Capability::Tile:
    return fmt::format("no case has tile {}; set device.tiles_per_ipu above {}", index, index);
  }
  std::unreachable();
}

Capabilities::Capabilities(const Case& testCase) {
  const SessionConfig& config = testCase.config;
  const auto& anchors = config.dataflow.anchors;
  enableIf(Capability::Ops, !anchors || !anchors->empty() || inspectsUnprunedGraph(testCase));
  enableIf(Capability::Replication, config.options.replicas > 1);
  enableIf(Capability::Offloading, config.options.sharding == "phases" || !config.options.offload.empty());
  raiseCount(Capability::Tile, config.device.tilesPerIpu);
  addTrainingCapabilities(testCase);
  addPlacementCapabilities(testCase);
  addModelAttributeCapabilities(testCase);
  if (config.training) {
    mirrorForBackwardPass(Capability::Stage);
    mirrorForBackwardPass(Capability::Phase);
  }
}

void Capabilities::addTrainingCapabilities(const Case& testCase) {
  const SessionConfig& config = testCase.config;
  // ONNX's Gradient op builds a backward pass in inference too.
  enableIf(Capability::BackwardPass, testCase.source->opTypes().contains("Gradient"));
  if (!config.training) {
    return;
  }
  const bool hasWeights = std::ranges::any_of(testCase.model().values(), [&](const SourceValue& value) {
    return isFloatWeight(value, config.bindings);
  });
  enableIf(Capability::Training, true);
  enableIf(Capability::Ops, hasWeights);
  enableIf(Capability::BackwardPass, hasWeights || anchorsGradient(testCase));
  enableIf(Capability::WeightUpdate, hasWeights);
  enableIf(Capability::Replication, hasWeights);
  enableIf(Capability::Recomputation,
           contains({Capability::BackwardPass}) &&
               (config.options.recompute != "manual" || findMaxAnnotation(testCase, "recompute") > 0));
}

void Capabilities::addPlacementCapabilities(const Case& testCase) {
  const Options& options = testCase.config.options;
  const int64_t deviceIpuCount = testCase.config.device.ipus;
  const auto countAnnotated = [&](std::string_view key) {
    return toPlacementCount(findMaxAnnotation(testCase, key));
  };
  raiseCount(Capability::Ipu, options.sharding == "off" ? 1 : deviceIpuCount);
  // An op without a stage takes the index of its IPU as its stage.
  raiseCount(Capability::Stage, options.pipeline ? deviceIpuCount : 0);
  if (options.sharding == "phases") {
    raiseCount(Capability::Phase, toPlacementCount(options.executionPhases.value_or(1) - 1));
  }
  for (const auto& [key, capability] :
       {std::pair("ipu", Capability::Ipu), {"stage", Capability::Stage}, {"phase", Capability::Phase}}) {
    if (!getAnnotateBlocks(testCase).empty() && readsPlacementAnnotation(testCase, key)) {
      raiseCount(capability, countAnnotated(key));
    }
  }
}

/// A spec may assert that a mode ignores the model's own attributes, so they count in every mode.
void Capabilities::addModelAttributeCapabilities(const Case& testCase) {
  const DecodedGraph& graph = testCase.model().contents();
  for (const auto& [name, capability] : {std::pair("__ipu_number", Capability::Ipu),
                                         {"__pipeline_stage", Capability::Stage},
                                         {"__execution_phase", Capability::Phase}}) {
    if (const int64_t maxIndex = findMaxAttribute(graph, name); maxIndex >= 0) {
      raiseCount(capability, toPlacementCount(maxIndex));
    }
  }
  enableIf(Capability::Recomputation, findMaxAttribute(graph, "__recompute_output_in_backward_pass") > 0);
}

/// The backward pass repeats every forward stage or phase except the last.
void Capabilities::mirrorForBackwardPass(Capability capability) {
  raiseCount(capability, (2 * counts_[std::to_underlying(capability)]) - 1);
}

void Capabilities::raiseCount(Capability capability, int64_t count) {
  int64_t& current = counts_[std::to_underlying(capability)];
  current = std::max(current, count);
}

void Capabilities::merge(const Capabilities& other) {
  for (size_t index = 0; index < counts_.size(); ++index) {
    counts_[index] = std::max(counts_[index], other.counts_[index]);
  }
}

void Requirements::addAnyOf(const std::vector<std::optional<RequiredCapability>>& alternatives) {
  std::vector<RequiredCapability> clause;
  for (const std::optional<RequiredCapability>& alternative : alternatives) {
    if (!alternative) {
      return;
    }
    clause.push_back(*alternative);
  }
  if (!clause.empty()) {
    clauses_.push_back(std::move(clause));
  }
}

const RequiredCapability* Requirements::findMissing(const Capabilities& available) const {
  const auto unmet = std::ranges::find_if(clauses_, [&](const std::vector<RequiredCapability>& clause) {
    return std::ranges::none_of(clause, std::bind_front(&Capabilities::contains, &available));
  });
  return unmet == clauses_.end() ? nullptr : &unmet->front();
}

} // namespace graphspec::runner
