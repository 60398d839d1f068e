#include "engine/ops/element_types.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/spec_form.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/shared_flags.hpp"
#include "runner/diagnostics/vocabulary.hpp"
#include "runner/engines/engine.hpp"
#include "runner/spec/registry.hpp"
#include "runner/spec/settings.hpp"

#include <fmt/ranges.h>

namespace graphspec::runner {
namespace {

using Rows = std::vector<Strings>;

/// Pads every column but the last.
std::string printColumns(const Rows& rows) {
  std::map<size_t, size_t> widths;
  for (const Strings& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:{}}", row[column], widths[column] + 2);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

/// The first column is set as code, and the others as plain text.
std::string printMarkdownTable(const Strings& headings, const Rows& rows) {
  std::string text = fmt::format("| {} |\n|{}|\n", fmt::join(headings, " | "),
                                 fmt::join(Strings(headings.size(), "---"), "|"));
  for (const Strings& row : rows) {
    text += fmt::format("| `{}` |", row.front());
    for (const std::string& cell : std::span(row).subspan(1)) {
      text += ' ';
      for (const char letter : cell) {
        text += std::string_view("\\|*<`").contains(letter) ? std::string{'\\', letter} : std::string{letter};
      }
      text += " |";
    }
    text += '\n';
  }
  return text;
}

template <typename Items> Rows withHelp(const Items& items) {
  Rows rows;
  rows.reserve(items.size());
  for (const auto& item : items) {
    rows.push_back({std::string(item.name), std::string(item.help)});
  }
  return rows;
}

/// Names whole families of types where it can.
std::string printTypes(std::vector<DType> types) {
  if (types.size() == allDTypes().size()) {
    return "any";
  }
  Strings names;
  for (const auto& [name, isMember] :
       {std::pair("floats", &isFloat), std::pair("integers", &isInteger),
        std::pair("narrow floats", &isNarrowFloat), std::pair("narrow integers", &isNarrowInteger)}) {
    if (std::ranges::count_if(types, isMember) == std::ranges::count_if(allDTypes(), isMember)) {
      names.emplace_back(name);
      std::erase_if(types, isMember);
    }
  }
  for (const DType dtype : types) {
    names.emplace_back(toString(dtype));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

Rows listOps() {
  Rows rows;
  for (const OpDef* def : registry().ops().all()) {
    rows.push_back({std::string(def->name), std::string(def->domain), std::to_string(def->since),
                    def->gradient == nullptr ? "" : "differentiable",
                    fmt::to_string(fmt::join(def->inPlaceNames(), ", ")),
                    printTypes(ops::firstInputTypes(registry().ops(), *def))});
  }
  return rows;
}

/// A key's help, with its words if it has a few and takes no other string.
std::string meaningOf(const Field& field) {
  constexpr size_t mostWords = 8;
  const Form& values = field.form.items ? *field.form.items : field.form;
  return values.strings || values.words.empty() || values.words.size() > mostWords
             ? std::string(field.help)
             : fmt::format("{} {} of {}.", field.help, field.form.items ? "Any" : "One",
                           fmt::join(values.words, ", "));
}

Rows listSettings(const Form& table) {
  Rows rows;
  for (const Field& field : table.fields) {
    rows.push_back(
        {std::string(field.name), field.byDefault.isNull() ? "" : field.byDefault.json(), meaningOf(field)});
  }
  return rows;
}

/// Leaves out the keys with these prefixes, which are described elsewhere.
Rows listKeys(const Form& table, const Strings& elsewhere) {
  Rows rows;
  for (const auto& [path, field] : keyPathsOf(table)) {
    if (std::ranges::none_of(elsewhere,
                             [&](const std::string& prefix) { return path.starts_with(prefix); })) {
      rows.push_back({path, meaningOf(field)});
    }
  }
  return rows;
}

/// A flag that several commands share has one row.
Rows listFlags() {
  Rows rows;
  for (const Command& command : allCommands()) {
    for (const Flag& flag : command.flags) {
      const std::string usage = fmt::format("{}{}{}{}", flag.names, flag.value.empty() ? "" : " ", flag.value,
                                            flag.repeats ? "..." : "");
      const auto same = std::ranges::find_if(
          rows, [&](const Strings& row) { return row[0] == usage && row[2] == flag.help; });
      if (same == rows.end()) {
        rows.push_back({usage, command.name, flag.help});
      } else {
        (*same)[1] += ", " + command.name;
      }
    }
  }
  return rows;
}

struct Listing {
  std::string_view name;
  Strings headings;
  std::function<Rows()> rows;
  bool isOursAlone = false;
};

/// The rules are options too, but have a listing of their own.
Rows listOurOptions() {
  Form options = optionsForm();
  const auto rules = namesOf(registry().rules());
  std::erase_if(options.fields, [&](const Field& field) { return std::ranges::contains(rules, field.name); });
  return listSettings(options);
}

Rows listOptions(EngineKind engine) {
  return engine == EngineKind::Graphspec     ? listOurOptions()
         : engine == EngineKind::OnnxRuntime ? listSettings(onnxRuntimeOptionsForm())
                                             : Rows();
}

std::vector<Listing> listingsOf(const EngineChoice& engine) {
  return {
      {"ops", {"Op", "Domain", "Since", "Gradient", "In place", "Types of the first input"}, listOps, true},
      {"passes", {"Pass", "Job"}, [&] { return withHelp(engineOf(engine.kind).passes(engine.tools)); }},
      {"patterns", {"Pattern", "Rewrite"}, [] { return withHelp(registry().patterns()); }, true},
      {"rules", {"Rule", "Rewrite"}, [] { return withHelp(registry().rules()); }, true},
      {"options", {"Option", "Default", "Meaning"}, [&] { return listOptions(engine.kind); }},
      {"optimizer", {"Key", "Default", "Meaning"}, [] { return listSettings(optimizerForm()); }, true},
      {"keys",
       {"Key", "Meaning"},
       [] { return listKeys(specForm(), {"options.", "training.optimizer.", "expect."}); }},
      {"expectations",
       {"Key", "Meaning"},
       [] { return listKeys(expectationKeys().form(), {"tensors.*.value."}); }},
      {"commands", {"Command", "Job"}, [] { return withHelp(allCommands()); }},
      {"flags", {"Argument", "Commands", "Meaning"}, listFlags},
  };
}

struct ListRequest {
  std::string what;
  EngineChoice engine;
  bool markdown = false;
};

ExitStatus printListing(const ListRequest& request) {
  const Listing listing = *lookUp(listingsOf(request.engine), {}, "list", request.what);
  if (listing.isOursAlone) {
    requireOurs(request.engine.kind, {}, "list " + request.what);
  }
  printOut(request.markdown ? printMarkdownTable(listing.headings, listing.rows())
                            : printColumns(listing.rows()));
  return ExitStatus::Success;
}

} // namespace

Command listCommand() {
  const auto request = std::make_shared<ListRequest>();
  EngineChoice& engine = request->engine;
  Command command{.name = "list",
                  .help = "List what exists",
                  .examples = "Example:\n  graphspec list patterns",
                  .run = [request] { return printListing(*request); }};
  command.add({
      {.names = "WHAT",
       .help = "ops, passes, patterns, rules, options, optimizer, keys, expectations, commands or flags",
       .take = into(request->what),
       .required = true,
       .values = [&engine] { return wordsOf(listingsOf(engine)); }},
      {"--markdown", "", "Print a Markdown table", into(request->markdown)},
      {.names = "--engine",
       .value = "NAME",
       .help = "Whose passes or options: graphspec or onnxruntime",
       .take = [&engine](const std::string& name) { engine.kind = engineNamed(name, {}); },
       .values = engineWords},
      ortLibraryFlag(engine.tools),
  });
  return command;
}

} // namespace graphspec::runner
