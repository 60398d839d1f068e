#include "runner/spec/read_case.hpp"

#include "engine/session/step.hpp"
#include "runner/document/axes.hpp"
#include "runner/spec/annotations.hpp"
#include "runner/spec/data.hpp"
#include "runner/spec/sections.hpp"
#include "runner/spec/settings.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

struct ExcuseTable {
  Excuse excuse;
  bool applies = true;
};

const Keys<ExcuseTable> excuseKeys{
    "skip or xfail key",
    {{"reason", form::string, "Why.",
      [](const Entry& entry, ExcuseTable& table) { table.excuse.reason = entry.value.string(); }},
     {"when", form::boolean, "Whether it applies to this case.",
      [](const Entry& entry, ExcuseTable& table) { table.applies = entry.value.boolean(); }},
     {"matches", form::string, "For xfail, a regular expression that the failure must match.",
      [](const Entry& entry, ExcuseTable& table) { table.excuse.matches = Regex(entry.value); }}}};

Form excuseForm() { return form::string() | excuseKeys.form(); }

std::optional<Excuse> readExcuse(const Entry& entry) {
  ExcuseTable table{.excuse = {.span = entry.span()}};
  if (entry.value.isTable()) {
    excuseKeys.read(entry.value, table);
  } else {
    table.excuse.reason = entry.value.string();
  }
  if (table.applies && table.excuse.reason.empty()) {
    invalid(entry.span(), "{} needs a reason", entry.key);
  }
  return table.applies ? std::optional(table.excuse) : std::nullopt;
}

Form referenceForm() { return form::oneOf({"interpreter", "onnxruntime"}) | form::boolean(); }

void readReference(const Entry& entry, CaseDraft& draft) {
  draft.result.checksReference = entry.value.isString() || entry.value.boolean();
  if (entry.value.isString()) {
    const std::vector<std::string_view> references = referenceForm().words;
    requireKnown(entry.value.span, "reference", entry.value.string(), references);
    draft.result.reference =
        entry.value.string() == references[0] ? EngineKind::Graphspec : EngineKind::OnnxRuntime;
  }
}

void readSampleCount(const Entry& entry, CaseDraft& draft) {
  constexpr int64_t maxSampleCount = 10'000;
  if (entry.value.integer() < 1 || entry.value.integer() > maxSampleCount) {
    entry.value.refuse(fmt::format("a number of samples from 1 to {}", maxSampleCount));
  }
  draft.result.sampleCount = entry.value.integer();
}

/// The command line may choose the engine, so the options of each are admitted.
Form engineOptionsForm() {
  Form options = optionsForm();
  options.fields.append_range(onnxRuntimeOptionsForm().fields | std::views::as_rvalue);
  return options;
}

void readEngineOptions(const Entry& entry, CaseDraft& draft) {
  Case& testCase = draft.result;
  switch (testCase.engine.kind) {
  case EngineKind::Graphspec:
    testCase.config.options = readOptions(entry.value);
    blaming(entry.keySpan, [&] { checkBatchCount(testCase.config); });
    break;
  case EngineKind::OnnxRuntime: testCase.engine.options = readOnnxRuntimeOptions(entry.value); break;
  case EngineKind::Exec:
    if (!entry.value.table().empty()) {
      invalid(entry.keySpan, "an exec engine takes no options; give them in its command");
    }
  }
}

void checkTags(const Entry& entry, CaseDraft&) {
  for (const Value& tag : entry.value.list()) {
    std::ignore = tag.string();
  }
}

/// For the keys that make the cases, and so belong to the whole spec.
void readBySpec(const Entry&, CaseDraft&) {}

} // namespace

const Keys<CaseDraft>& specKeys() {
  static const Keys<CaseDraft> keys{
      "key",
      {{"description", form::string, "What the spec shows, for people.",
        [](const Entry& entry, CaseDraft&) { std::ignore = entry.value.string(); }},
       {"tags", form::list<form::string>, "A list of words, for --tag.", checkTags},
       {"skip", excuseForm, "A reason not to run the case, or { reason, when }.",
        [](const Entry& entry, CaseDraft& draft) { draft.result.skip = readExcuse(entry); }},
       {"xfail", excuseForm,
        "A reason why the case must fail, or { reason, when, matches }. It then counts as passed.",
        [](const Entry& entry, CaseDraft& draft) { draft.result.xfail = readExcuse(entry); }},
       {"run", form::boolean, "false compiles only: no execution and no reference check.",
        [](const Entry& entry, CaseDraft& draft) { draft.result.runs = entry.value.boolean(); }},
       {"reference", referenceForm,
        "What results are compared with, by default the interpreter; false for no reference check.",
        readReference},
       {"sample_count", form::natural,
        "How many input samples the reference check runs, from 1 to 10,000. By default the model decides.",
        readSampleCount},
       {"engine", engineForm, "The engine under test.", readBySpec},
       {"fails_without", form::list<form::either<switchForm, form::string>>,
        "A list of boolean options and patterns, or of ONNX Runtime's optimizers. With each off, some "
        "expectation must fail.",
        readBySpec},
       {"vars", form::table<form::anything>, "Template variables. Each may use those above it.", readBySpec},
       {"matrix", axesForm, "Axes. The spec runs once for each combination, which is a case.", readBySpec},
       {"model", modelForm, "A table with text or file, and perhaps opset and dims.", readModel},
       {"options", engineOptionsForm, "A table of the engine's options.", readEngineOptions},
       {"device", deviceForm, "A table with ipus, tiles_per_ipu or tile_bytes.", readDevice},
       {"dataflow", dataflowForm, "A table with batches_per_step or anchors.", readDataflow},
       {"training", trainingForm, "A table with loss, and perhaps optimizer and steps.", readTraining},
       {"weights", form::table<initializerForm>,
        R"(Inputs or initializers that become weights: name = value, or "keep".)",
        [](const Entry& entry, CaseDraft& draft) { draft.data.weights = entry.value.table(); }},
       {"constants", form::table<initializerForm>,
        R"(Inputs or initializers that become constants: name = value, or "keep".)",
        [](const Entry& entry, CaseDraft& draft) { draft.data.constants = entry.value.table(); }},
       {"inputs", form::table<dataForm>, "Data for inputs: name = value. The others get random data.",
        [](const Entry& entry, CaseDraft& draft) { draft.data.inputs = entry.value.table(); }},
       {"annotate", annotationsForm,
        "Blocks of selector = annotations, for the source model's ops. A later one wins.",
        [](const Entry& entry, CaseDraft& draft) {
          requireOurs(draft.result.engine.kind, entry.keySpan, "annotating");
          draft.result.config.annotate = readAnnotations(entry.value.list(), *draft.result.source);
        }},
       {"expect", form::anything, "Blocks of expectations.",
        [](const Entry& entry, CaseDraft& draft) { draft.result.expectations = entry.value.list(); }}}};
  return keys;
}

} // namespace graphspec::runner
