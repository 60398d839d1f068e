#include "runner/spec/selector_keys.hpp"

#include "engine/support/glob.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/diagnostics/vocabulary.hpp"
#include "runner/spec/attribute_words.hpp"
#include "runner/spec/generated_names.hpp"
#include "runner/spec/roles.hpp"

#include <array>

namespace graphspec::runner {
namespace {

struct Flag {
  std::string_view name;
  bool (*holds)(const Op&);
  Capability capability;
};

constexpr std::array flags = std::to_array<Flag>({
    {"backward",
     [](const Op& op) { return op.section == Section::Backward || op.section == Section::Recomputed; },
     Capability::BackwardPass},
    {"recomputed", [](const Op& op) { return op.section == Section::Recomputed; }, Capability::Recomputation},
});

OpCondition readDomain(std::string_view value, const SelectorContext& context) {
  const std::string_view domain = value.empty() ? onnxDomain : value;
  std::set<std::string_view> domains;
  for (const OpDef* def : context.source.opDefs()) {
    domains.insert(def->domain);
  }
  requireKnown(context.span, "domain", domain, std::vector(std::from_range, domains));
  return [domain = std::string(domain)](const Graph&, const Op& op) { return op.def->domain == domain; };
}

template <std::vector<TensorId> Op::* Tensors>
OpCondition readTensorName(std::string_view value, const SelectorContext& context) {
  Strings globs = readAlternatives(value, context.span);
  for (const std::string& glob : globs) {
    context.source.checkTensorGlob(glob, context.span);
    if (context.mayMatchNothing) {
      checkRoles(glob, context.span, context.source);
    }
  }
  addNameRequirements(globs, context.source, context.requirements);
  return [globs = std::move(globs)](const Graph& graph, const Op& op) {
    return std::ranges::any_of(
        op.*Tensors, [&](TensorId id) { return id != TensorId::None && matchesAny(globs, graph[id].name); });
  };
}

int64_t readPlace(std::string_view value, Capability capability, const SelectorContext& context) {
  requireOurs(context.source.engine, context.span, "selecting by IPU, stage or phase");
  const std::optional<int64_t> place = parseNumber<int64_t>(value);
  if (!place || *place < 0) {
    invalid(context.span, "an IPU, stage or phase is an integer from 0, so it cannot be '{}'", value);
  }
  context.requirements.add({capability, *place});
  return *place;
}

OpCondition readIpuKey(std::string_view value, const SelectorContext& context) {
  return [ipu = readPlace(value, Capability::Ipu, context)](const Graph&, const Op& op) {
    return op.ipu() == ipu;
  };
}

template <std::optional<int64_t> Placement::* Field, Capability Required>
OpCondition readPlacementKey(std::string_view value, const SelectorContext& context) {
  return [place = readPlace(value, Required, context)](const Graph&, const Op& op) {
    return op.placement().*Field == place;
  };
}

struct ValuedKey {
  std::string_view name;
  OpCondition (*read)(std::string_view value, const SelectorContext&);
};

constexpr std::array valuedKeys = std::to_array<ValuedKey>({
    {"ipu", readIpuKey},
    {"stage", readPlacementKey<&Placement::stage, Capability::Stage>},
    {"phase", readPlacementKey<&Placement::phase, Capability::Phase>},
    {"domain", readDomain},
    {"reads", readTensorName<&Op::inputs>},
    {"writes", readTensorName<&Op::outputs>},
});

bool isScalar(AttributeKind kind) {
  return kind != AttributeKind::Ints && kind != AttributeKind::Reals && kind != AttributeKind::Strings;
}

/// The text after `=`, read in each way that an attribute could want.
struct Wanted {
  explicit Wanted(std::string_view value)
      : text(value), integer(value == "true"    ? 1
                             : value == "false" ? 0
                                                : parseNumber<int64_t>(value)),
        real(parseNumber<double>(value)) {}

  [[nodiscard]] bool suits(AttributeKind kind) const {
    return kind == AttributeKind::String ||
           (kind == AttributeKind::Int ? integer.has_value() : real.has_value());
  }

  [[nodiscard]] bool equals(const Attribute& attribute) const {
    switch (kindOf(attribute)) {
    case AttributeKind::Int: return std::get<int64_t>(attribute) == integer;
    case AttributeKind::String: return std::get<std::string>(attribute) == text;
    // ONNX stores attributes in single precision.
    case AttributeKind::Real:
      return real && static_cast<float>(std::get<double>(attribute)) == static_cast<float>(*real);
    case AttributeKind::Tensor: {
      const auto& array = std::get<Array>(attribute);
      return real && array.elements() == 1 && array == Array::filled(array.type(), *real);
    }
    default: return false;
    }
  }

  std::string text;
  std::optional<int64_t> integer;
  std::optional<double> real;
};

[[noreturn]] void refuseKey(std::string_view key, const SelectorContext& context) {
  std::set<std::string_view> known;
  std::ranges::transform(flags, std::inserter(known, known.end()), &Flag::name);
  std::ranges::transform(valuedKeys, std::inserter(known, known.end()), &ValuedKey::name);
  for (const OpDef* def : context.defs) {
    std::ranges::transform(def->attributes, std::inserter(known, known.end()), &AttributeDef::name);
  }
  if (known.contains(key)) {
    const bool isFlag = std::ranges::contains(flags, key, &Flag::name);
    invalid(context.span, "the selector key '{}' {}", key,
            isFlag ? "is a flag: it takes no value, and ! negates it" : "needs a value, as in key=value");
  }
  refuseUnknown(context.span, "selector key", key, std::vector(std::from_range, known));
}

/// Refuses a value that none of the ops which have this attribute can give it.
void checkAttributeWord(std::string_view key, std::string_view value, const SelectorContext& context) {
  std::set<std::string_view> known;
  for (const OpDef* def : context.defs) {
    if (def->findAttribute(key) != nullptr) {
      const std::vector<std::string_view> words = attributeWords(*def, key);
      if (words.empty()) {
        return;
      }
      known.insert_range(words);
    }
  }
  requireKnown(context.span, fmt::format("{} value", key), value, std::vector(std::from_range, known));
}

OpCondition readAttribute(std::string_view key, std::string_view value, const SelectorContext& context) {
  const Wanted wanted(value);
  const AttributeDef* unsuitable = nullptr;
  for (const OpDef* def : context.defs) {
    const AttributeDef* declared = def->findAttribute(key);
    if (declared != nullptr && isScalar(declared->kind) && wanted.suits(declared->kind)) {
      if (context.mayMatchNothing) {
        checkAttributeWord(key, value, context);
      }
      return [key = std::string(key), wanted](const Graph&, const Op& op) {
        const Attribute* attribute = op.attributes.find(key);
        return attribute != nullptr && wanted.equals(*attribute);
      };
    }
    unsuitable = declared == nullptr ? unsuitable : declared;
  }
  if (unsuitable == nullptr) {
    refuseKey(key, context);
  }
  invalid(context.span, "the attribute '{}' is {}, {}", key, describe(unsuitable->kind),
          isScalar(unsuitable->kind) ? fmt::format("so it cannot be '{}'", value)
                                     : "and selectors take only scalars");
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

} // namespace

OpCondition readCondition(std::string_view text, const SelectorContext& context) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    const bool negated = text.starts_with('!');
    const std::string_view name = trim(text.substr(negated ? 1 : 0));
    const auto* flag = std::ranges::find(flags, name, &Flag::name);
    if (flag == flags.end()) {
      refuseKey(name, context);
    }
    requireOurs(context.source.engine, context.span, fmt::format("the flag {}", name));
    if (!negated) {
      context.requirements.add({flag->capability});
    }
    return [flag, negated](const Graph&, const Op& op) { return flag->holds(op) != negated; };
  }
  const std::string_view name = trim(text.substr(0, equals));
  const std::string_view value = unquoted(trim(text.substr(equals + 1)));
  const auto* key = std::ranges::find(valuedKeys, name, &ValuedKey::name);
  return key == valuedKeys.end() ? readAttribute(name, value, context) : key->read(value, context);
}

bool areConditionsContradictory(std::string_view first, std::string_view second) {
  const auto splitCondition = [](std::string_view text) {
    const size_t equals = std::min(text.find('='), text.size());
    return std::pair(trim(text.substr(0, equals)),
                     unquoted(trim(text.substr(std::min(equals + 1, text.size())))));
  };
  const auto [firstKey, firstValue] = splitCondition(first);
  const auto [secondKey, secondValue] = splitCondition(second);
  if (secondKey.starts_with('!')) {
    const std::string_view negatedFlag = trim(secondKey.substr(1));
    return firstKey == negatedFlag || (firstKey == "recomputed" && negatedFlag == "backward");
  }
  return firstKey == secondKey && (firstKey == "ipu" || firstKey == "stage" || firstKey == "phase") &&
         parseNumber<int64_t>(firstValue) != parseNumber<int64_t>(secondValue);
}

Strings readAlternatives(std::string_view text, const Span& span) {
  Strings globs;
  for (const std::string_view part : split(text, '|')) {
    if (globs.emplace_back(trim(part)).empty()) {
      invalid(span, "a name is missing from this selector");
    }
  }
  return globs;
}

bool matchesAny(const Strings& globs, std::string_view text) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return matchesGlob(glob, text); });
}

} // namespace graphspec::runner
