#include "engine/onnx/popart.hpp"

#include "engine/support/error.hpp"

#include <cmath>
#include <map>

namespace graphspec {
namespace {

constexpr std::string_view inPlaceFormsKey = "__inplace_op_names";
constexpr std::string_view inPlacePrioritiesKey = "__inplace_op_priorities";

std::optional<Attribute> takeAttribute(Attributes& attributes, std::string_view name, AttributeKind kind) {
  const Attribute* found = attributes.find(name);
  if (found == nullptr) {
    return std::nullopt;
  }
  Attribute value = *found;
  // In ONNX's text syntax `1` is an integer, though its author meant a float.
  if (const auto* one = std::get_if<int64_t>(found); one != nullptr && kind == AttributeKind::Real) {
    value = static_cast<double>(*one);
  } else if (const auto* many = std::get_if<Ints>(found); many != nullptr && kind == AttributeKind::Reals) {
    value = Reals(std::from_range, *many);
  }
  if (kindOf(value) != kind) {
    fail("attribute '{}' is {}, but must be {}", name, describe(kindOf(value)), describe(kind));
  }
  attributes.erase(name);
  return value;
}

std::optional<int64_t> takeIndex(Attributes& attributes, std::string_view name) {
  return takeAttribute(attributes, name, AttributeKind::Int).transform([&](const Attribute& value) {
    if (std::get<int64_t>(value) < 0) {
      fail("attribute '{}' is {}, but cannot be negative", name, std::get<int64_t>(value));
    }
    return std::get<int64_t>(value);
  });
}

double finitePriority(double priority, std::string_view name) {
  if (!std::isfinite(priority)) {
    fail("attribute '{}' must be finite, not {}", name, priority);
  }
  return priority;
}

/// PopART ranks each in-place form. The op takes the best rank, and forgoes its other forms.
void takeInPlacePreferences(Attributes& attributes, const Strings& forms, Annotations& annotations) {
  const auto names = std::get<Strings>(
      takeAttribute(attributes, inPlaceFormsKey, AttributeKind::Strings).value_or(Strings()));
  const auto priorities = std::get<Reals>(
      takeAttribute(attributes, inPlacePrioritiesKey, AttributeKind::Reals).value_or(Reals()));
  if (names.size() != priorities.size()) {
    fail("attributes '{}' and '{}' must have one length, not {} and {}", inPlaceFormsKey,
         inPlacePrioritiesKey, names.size(), priorities.size());
  }
  if (forms.empty()) {
    return;
  }
  Reals ranks(forms.size(), annotations.inplacePriority);
  for (size_t index = 0; index < names.size(); ++index) {
    if (const auto form = std::ranges::find(forms, names[index]); form != forms.end()) {
      ranks[static_cast<size_t>(form - forms.begin())] =
          finitePriority(priorities[index], inPlacePrioritiesKey);
    }
  }
  annotations.inplacePriority = std::ranges::max(ranks);
  for (size_t form = 0; form < forms.size(); ++form) {
    if (ranks[form] < annotations.inplacePriority) {
      annotations.exclude.push_back(forms[form]);
    }
  }
}

/// PopART's `RecomputeType` is 0 for undefined, 1 for checkpoint and 2 for recompute.
bool takeRecomputeType(Attributes& attributes) {
  constexpr std::string_view name = "__recompute_output_in_backward_pass";
  constexpr int64_t recompute = 2;
  const int64_t type = takeIndex(attributes, name).value_or(0);
  if (type > recompute) {
    fail("attribute '{}' is {}, but must be 0 (undefined), 1 (checkpoint) or 2 (recompute)", name, type);
  }
  return type == recompute;
}

/// Translates PopART's pattern names. The others are kept, and exclude a pass or pattern of that name.
Strings takeExcludedPatterns(Attributes& attributes) {
  static const std::map<std::string_view, std::string_view> equivalents{
      {"InPlace", "inplace"},
      {"MatMulOp", "matmul_rank3"},
      {"OpToIdentity", "remove_identity"},
      {"PadSum", "pad_sum"},
      {"PostNRepl", "remove_identity"},
      {"PreUniRepl", "remove_identity"},
      {"SoftmaxGradDirect", "softmax_nll_grad"}};
  auto names = std::get<Strings>(
      takeAttribute(attributes, "__exclude_patterns", AttributeKind::Strings).value_or(Strings()));
  for (std::string& name : names) {
    if (const auto found = equivalents.find(name); found != equivalents.end()) {
      name = found->second;
    }
  }
  return names;
}

bool isToolAttribute(const Attributes::Entry& entry) { return entry.name.starts_with("__"); }

} // namespace

Annotations takeAnnotations(Attributes& attributes, const OpDef* def) {
  Annotations annotations;
  if (std::ranges::none_of(attributes, isToolAttribute)) {
    return annotations;
  }
  annotations.placement = {.ipu = takeIndex(attributes, "__ipu_number"),
                           .stage = takeIndex(attributes, "__pipeline_stage"),
                           .phase = takeIndex(attributes, "__execution_phase")};
  constexpr std::string_view priorityKey = "__schedule_priority";
  if (const auto priority = takeAttribute(attributes, priorityKey, AttributeKind::Real)) {
    annotations.priority = finitePriority(std::get<double>(*priority), priorityKey);
  }
  annotations.recompute = takeRecomputeType(attributes);
  annotations.exclude = takeExcludedPatterns(attributes);
  takeInPlacePreferences(attributes, def != nullptr ? def->inPlaceNames() : Strings(), annotations);
  // ONNX reserves these names for tools, and ignores them.
  for (const Attributes::Entry& entry : Attributes(attributes)) {
    if (isToolAttribute(entry)) {
      attributes.erase(entry.name);
    }
  }
  return annotations;
}

} // namespace graphspec
