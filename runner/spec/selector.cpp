#include "runner/spec/selector.hpp"

#include "engine/support/glob.hpp"
#include "engine/support/suggest.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/spec/generated_names.hpp"
#include "runner/spec/roles.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

using TypeTable = std::multimap<std::string, const OpDef*, std::less<>>;

/// Every type that an op can print as.
TypeTable typesOf(const std::vector<const OpDef*>& defs) {
  // Import makes a tensor of a Constant node, so it has no definition.
  TypeTable table{{"Constant", nullptr}};
  for (const OpDef* def : defs) {
    table.emplace(def->name, def);
    for (std::string& name : def->inPlaceNames()) {
      table.emplace(std::move(name), def);
    }
  }
  return table;
}

/// Ours are the same for every model, and so are listed once.
const TypeTable& ourTypes(const SourceModel& source) {
  static const TypeTable types = typesOf(source.opDefs());
  return types;
}

/// Adds the definitions that a type glob matches. It must match a type of the engine's or of the model's.
void findDefinitions(const std::string& glob, const Span& span, const SourceModel& source,
                     std::vector<const OpDef*>& defs) {
  const bool isOurs = source.engine == EngineKind::Graphspec;
  const TypeTable foreign = isOurs ? TypeTable() : typesOf(source.opDefs());
  const TypeTable& table = isOurs ? ourTypes(source) : foreign;
  const auto matches = [&](const std::string& type) { return matchesGlob(glob, type); };
  auto [entry, end] = isLiteralGlob(glob) ? table.equal_range(glob) : std::pair(table.begin(), table.end());
  bool known = false;
  for (; entry != end; ++entry) {
    if (matches(entry->first)) {
      known = true;
      defs.insert(defs.end(), entry->second == nullptr ? 0 : 1, entry->second);
    }
  }
  if (!known && std::ranges::none_of(source.opTypes(), matches)) {
    std::vector<std::string_view> types;
    for (const auto& [type, def] : table) {
      types.emplace_back(type);
    }
    invalid(span, "unknown op type '{}'{}", glob, suggestion(glob.substr(glob.rfind('.') + 1), types));
  }
}

/// `defs` are the definitions that the type globs match.
void addTypeRequirements(const Strings& globs, std::span<const OpDef* const> defs, const SourceModel& source,
                         Requirements& requirements) {
  const auto isOnnxOp = [](const OpDef* def) { return def->domain == onnxDomain; };
  const auto matchesGlobs = [&](const std::string& type) { return matchesAny(globs, type); };
  if (std::ranges::none_of(defs, isOnnxOp) && std::ranges::none_of(source.opTypes(), matchesGlobs)) {
    requirements.addAnyOf(
        defs | std::views::transform([&](const OpDef* def) { return findOpTypeRequirement(*def, source); }) |
        std::ranges::to<std::vector>());
  }
}

std::optional<int64_t> computeMaxMatchCount(const Strings& names, std::span<const std::string_view> keys,
                                            const SourceModel& source) {
  for (const std::string_view first : keys) {
    if (std::ranges::any_of(keys, std::bind_front(areConditionsContradictory, first))) {
      return 0;
    }
  }
  // An op's name is unique only within one graph.
  constexpr std::array<std::string_view, 4> typesWithSubgraphs{"If", "Loop", "Scan", "SequenceMap"};
  const auto isInModel = [&](std::string_view type) { return source.opTypes().contains(type); };
  if (names.empty() || source.engine != EngineKind::Graphspec || !std::ranges::all_of(names, isLiteralGlob) ||
      std::ranges::any_of(typesWithSubgraphs, isInModel)) {
    return std::nullopt;
  }
  return std::ssize(names);
}

} // namespace

Selector::Selector(std::string text, const Span& span, const SourceModel& source, bool mayMatchNothing)
    : text_(std::move(text)), span_(span) {
  // So may one alternative, while another matches.
  mayMatchNothing = mayMatchNothing || text_.contains('|');
  std::string_view head = trim(text_);
  const size_t open = head.rfind('[');
  const bool isUnpaired =
      open == std::string_view::npos ? head.ends_with(']') : !head.substr(open).contains(']');
  if (head.empty() || isUnpaired) {
    invalid(span, "expected a selector, Type@name[key=value,...], found '{}'", text_);
  }
  std::vector<std::string_view> keys;
  if (head.ends_with(']')) {
    keys = split(head.substr(open + 1, head.size() - open - 2), ',');
    head = trim(head.substr(0, open));
  }

  const size_t at = head.find('@');
  std::vector<const OpDef*> defs;
  if (const std::string_view types = head.substr(0, at); !types.empty()) {
    types_ = readAlternatives(types, span);
    for (const std::string& type : types_) {
      findDefinitions(type, span, source, defs);
    }
    addTypeRequirements(types_, defs, source, requirements_);
  } else if (!keys.empty()) {
    defs = source.opDefs();
  }
  if (at != std::string_view::npos) {
    names_ = readAlternatives(head.substr(at + 1), span);
    for (const std::string& name : names_) {
      source.checkOpGlob(name, span);
      if (mayMatchNothing) {
        checkRoles(name, span, source);
      }
    }
    addNameRequirements(names_, source, requirements_);
  }
  for (const std::string_view key : keys) {
    conditions_.push_back(readCondition(trim(key), {.span = span,
                                                    .source = source,
                                                    .defs = defs,
                                                    .mayMatchNothing = mayMatchNothing,
                                                    .requirements = requirements_}));
  }
  maxMatchCount_ = computeMaxMatchCount(names_, keys, source);
}

bool Selector::matchesAllButType(const Graph& graph, const Op& op) const {
  return (names_.empty() || matchesAny(names_, op.name)) &&
         std::ranges::all_of(conditions_, [&](const OpCondition& holds) { return holds(graph, op); });
}

bool Selector::matches(const Graph& graph, const Op& op) const {
  return matchesAllButType(graph, op) && (types_.empty() || matchesAny(types_, op.typeName()));
}

bool Selector::matchesPlainForm(const Graph& graph, const Op& op) const {
  return matchesAllButType(graph, op) && (types_.empty() || matchesAny(types_, op.def->name));
}

bool Selector::namesType(std::string_view type) const {
  return std::ranges::any_of(types_,
                             [&](const std::string& glob) { return glob != "*" && matchesGlob(glob, type); });
}

bool Selector::resembles(const std::string& name, const OpDef& def) const {
  if (!names_.empty()) {
    return matchesAny(names_, name);
  }
  return namesType(def.name) ||
         std::ranges::any_of(def.inPlaceNames(), [&](const std::string& type) { return namesType(type); });
}

std::vector<OpId> Selector::select(const Graph& graph) const {
  // A spec may annotate each of many ops by name, so a plain name costs no walk of the graph.
  std::vector<OpId> ops =
      names_.size() == 1 && isLiteralGlob(names_[0]) ? std::vector{graph.findOp(names_[0])} : graph.ops();
  std::erase_if(ops, [&](OpId id) { return id == OpId::None || !matches(graph, graph[id]); });
  return ops;
}

} // namespace graphspec::runner
