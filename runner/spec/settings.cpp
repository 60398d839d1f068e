#include "runner/spec/settings.hpp"

#include "runner/diagnostics/vocabulary.hpp"
#include "runner/spec/registry.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

const std::vector<std::string_view>& patternNames() {
  static const std::vector<std::string_view> names = namesOf(registry().patterns());
  return names;
}

const std::vector<std::string_view>& switchNames() {
  static const std::vector<std::string_view> names = namesOf(registry().switches());
  return names;
}

bool isOnByDefault(std::string_view switchName) {
  const auto pass = std::ranges::find(registry().pipeline(), switchName, &Pass::name);
  return pass == registry().pipeline().end() || pass->isOn(Options());
}

void assign(const Value& value, bool& field) { field = value.boolean(); }
void assign(const Value& value, int64_t& field) { field = value.integerFrom(1); }
void assign(const Value& value, std::optional<double>& field) { field = value.finiteNumber(); }
void assign(const Value& value, std::string& field) { field = value.string(); }
void assign(const Value& value, std::optional<int64_t>& field) { field = value.integerFrom(1); }
void assign(const Value& value, List& field) { field = value.list(); }

void assign(const Value& value, Strings& field) {
  field.append_range(value.list() | std::views::transform([](const Value& item) { return item.string(); }));
}

void assign(const Value& value, PatternSelection& field) {
  const auto change = [&](const std::string& name, const Span& span, bool enabled) {
    requireKnown(span, "pattern", name, patternNames());
    field.changes[name] = enabled;
  };
  field.defaults = value.isTable();
  if (value.isTable()) {
    for (const Entry& entry : value.table()) {
      change(entry.key, entry.keySpan, entry.value.boolean());
    }
  } else if (value.isList()) {
    for (const Value& name : value.list()) {
      change(name.string(), name.span, true);
    }
  } else {
    value.refuse("a list of patterns, or a table of pattern = boolean");
  }
}

template <typename Owner, typename... Types>
Owner readSettings(const Value& table, std::span<const SettingDef<Owner, Types...>> defs,
                   std::string_view noun) {
  Owner owner;
  for (const Entry& entry : table.table()) {
    const auto* def = lookUp(defs, entry.keySpan, noun, entry.key);
    if (!def->choices.empty()) {
      for (const Value& item :
           entry.value.isList() ? std::span(entry.value.list()) : std::span(&entry.value, 1)) {
        requireKnown(item.span, entry.key + " value", item.string(), def->choices);
      }
    }
    std::visit([&](auto field) { assign(entry.value, owner.*field); }, def->field);
  }
  return owner;
}

Form formOfSetting(bool) { return form::boolean(); }
Form formOfSetting(int64_t) { return form::positive(); }
Form formOfSetting(const std::optional<int64_t>&) { return form::positive(); }
Form formOfSetting(const std::optional<double>&) { return form::number(); }
Form formOfSetting(const std::string&) { return form::string(); }
Form formOfSetting(const List&) { return form::list<form::string>(); }
Form formOfSetting(const Strings&) { return form::list<form::string>(); }

Form formOfSetting(const PatternSelection&) {
  Form selection = form::listOf(form::oneOf(patternNames()));
  for (const auto& pattern : registry().patterns()) {
    selection.fields.push_back({.name = pattern.name, .form = form::boolean(), .help = pattern.help});
  }
  return selection;
}

Value valueOfSetting(const auto& setting) { return Value(setting); }
template <typename T> Value valueOfSetting(const std::optional<T>&) { return {}; }
Value valueOfSetting(const Strings&) { return Value(List()); }
Value valueOfSetting(const PatternSelection&) { return {}; }

template <typename Owner, typename... Types>
Form formOfSettings(std::span<const SettingDef<Owner, Types...>> defs) {
  const Owner defaults;
  Form table;
  for (const auto& def : defs) {
    Form values = std::visit([&](auto field) { return formOfSetting(defaults.*field); }, def.field);
    if (!def.choices.empty()) {
      values = values.items ? form::listOf(form::oneOf(def.choices)) : form::oneOf(def.choices);
    }
    table.fields.push_back(
        {.name = def.name,
         .form = std::move(values),
         .help = def.help,
         .byDefault = std::visit([&](auto field) { return valueOfSetting(defaults.*field); }, def.field)});
  }
  return table;
}

} // namespace

Form optionsForm() {
  Form options = formOfSettings(optionDefs());
  for (const auto& [name, help] : registry().switches()) {
    options.fields.push_back({name, form::boolean(), help, Value(isOnByDefault(name))});
  }
  return options;
}

Form onnxRuntimeOptionsForm() { return formOfSettings(onnxRuntimeOptionDefs()); }
Form optimizerForm() { return formOfSettings(optimizerSettingDefs()); }

Options readOptions(const Value& table) {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all = namesOf(optionDefs());
    all.append_range(switchNames());
    return all;
  }();
  Table fields;
  decltype(Options::switches) switches;
  for (const Entry& entry : table.table()) {
    requireKnown(entry.keySpan, "option", entry.key, names);
    if (std::ranges::contains(switchNames(), entry.key)) {
      switches[entry.key] = entry.value.boolean();
    } else {
      fields.push_back(entry);
    }
  }
  Options options = readSettings(Value(std::move(fields), table.span), optionDefs(), "option");
  options.switches = std::move(switches);
  return options;
}

OnnxRuntimeOptions readOnnxRuntimeOptions(const Value& table) {
  return readSettings(table, onnxRuntimeOptionDefs(), "ONNX Runtime option");
}

Optimizer readOptimizer(const Value& table) {
  Optimizer optimizer = readSettings(table, optimizerSettingDefs(), "optimizer key");
  try {
    checkOptimizer(optimizer);
  } catch (const Error& error) {
    // The message names the hyperparameter, so the first key that it mentions is the place.
    const auto mention = [&](const Entry& entry) {
      return entry.key == "type" ? std::string_view::npos : std::string_view(error.what()).find(entry.key);
    };
    const auto blamed = std::ranges::min_element(table.table(), {}, mention);
    throwSpecError(blamed == table.table().end() ? table.span : blamed->span(), error.what());
  }
  return optimizer;
}

Form switchForm() {
  std::vector<std::string_view> known = patternNames();
  for (const OptionDef& def : optionDefs()) {
    if (std::holds_alternative<bool Options::*>(def.field)) {
      known.push_back(def.name);
    }
  }
  known.append_range(switchNames());
  return form::oneOf(std::move(known));
}

void checkSwitch(const Value& name) {
  requireKnown(name.span, "boolean option or pattern", name.string(), switchForm().words);
}

bool switchOff(Options& options, std::string_view name) {
  if (const auto def = std::ranges::find(optionDefs(), name, &OptionDef::name); def != optionDefs().end()) {
    return std::exchange(options.*std::get<bool Options::*>(def->field), false);
  }
  if (std::ranges::contains(switchNames(), name)) {
    return std::exchange(options.switches.emplace(name, isOnByDefault(name)).first->second, false);
  }
  const bool wasOn = options.patterns.enables(name);
  options.patterns.changes[std::string(name)] = false;
  return wasOn;
}

} // namespace graphspec::runner
