#include "engine/session/step.hpp"
#include "runner/spec/bound.hpp"
#include "runner/spec/sections.hpp"
#include "runner/spec/settings.hpp"

#include <array>

namespace graphspec::runner {
namespace {

struct NamedAnchorKind {
  std::string_view name;
  AnchorKind kind;
};

constexpr std::array anchorKinds = std::to_array<NamedAnchorKind>(
    {{"all", AnchorKind::All}, {"final", AnchorKind::Final}, {"sum", AnchorKind::Sum}});

const Keys<Anchor> anchorKeys{"anchor key",
                              {{"every", form::positive, "Return the last of each this many batches.",
                                [](const Entry& entry, Anchor& anchor) {
                                  anchor.kind = AnchorKind::Every;
                                  anchor.period = entry.value.integerFrom(1);
                                }}}};

Form anchorsForm() {
  return form::list<form::string>() | form::tableOf(form::oneOf(namesOf(anchorKinds)) | anchorKeys.form());
}

void readAnchors(const Entry& entry, Case& testCase) {
  std::vector<Anchor>& anchors = testCase.config.dataflow.anchors.emplace();
  std::set<std::string_view> seen;
  if (entry.value.isList()) {
    for (const Value& name : entry.value.list()) {
      testCase.source->checkTensorName(name.string(), name.span);
      if (seen.insert(name.string()).second) {
        anchors.push_back({.tensor = name.string()});
      }
    }
    return;
  }
  if (!entry.value.isTable()) {
    entry.value.refuse("a list or a table");
  }
  for (const auto& [name, span, kind] : entry.value.table()) {
    testCase.source->checkTensorName(name, span);
    Anchor& anchor = anchors.emplace_back(name);
    if (kind.isTable() && !kind.table().empty()) {
      anchorKeys.read(kind, anchor);
    } else {
      anchor.kind = lookUp(anchorKinds, kind.span, "anchor kind", kind.string())->kind;
    }
  }
}

const Keys<Case> dataflowKeys{
    "dataflow key",
    {{"batches_per_step", form::positive,
      "How many batches, or weight updates, one step has. The default is 1.",
      [](const Entry& entry, Case& testCase) {
        testCase.config.dataflow.batchesPerStep = entry.value.integerFrom(1);
      }},
     {"anchors", anchorsForm,
      R"(The tensors to return: a list, or a table of name = "all", "final", "sum" or { every = N }. )"
      "The default is the graph's outputs.",
      readAnchors}}};

void readLoss(const Entry& entry, Case& testCase) {
  testCase.source->checkTensorName(entry.value.string(), entry.value.span);
  testCase.config.training->loss = entry.value.string();
}

const Keys<Case> trainingKeys{
    "training key",
    {{"loss", form::string, "The name of a scalar tensor.", readLoss},
     {"optimizer", optimizerForm,
      R"(How weights are updated. The default is { type = "sgd", learning_rate = 0.01 }.)",
      [](const Entry& entry, Case& testCase) {
        testCase.config.training->optimizer = readOptimizer(entry.value);
      }},
     {"steps", form::positive, "How many steps to run, each with the same inputs. The default is 1.",
      [](const Entry& entry, Case& testCase) { testCase.steps = entry.value.integerFrom(1); }}}};

int64_t readCountUpTo(const Value& value, int64_t most) {
  if (value.integer() < 1 || value.integer() > most) {
    value.refuse(fmt::format("an integer from 1 to {}", most));
  }
  return value.integer();
}

const Keys<Device> deviceKeys{
    "device key",
    {{"ipus", form::positive, "How many IPUs each replica has, up to 256. The default is 1.",
      [](const Entry& entry, Device& device) { device.ipus = readCountUpTo(entry.value, Device::maxIpus); }},
     {"tiles_per_ipu", form::positive, "How many tiles each IPU has, up to 65,536. The default is 1472.",
      [](const Entry& entry, Device& device) {
        device.tilesPerIpu = readCountUpTo(entry.value, Device::maxTilesPerIpu);
      }},
     {"tile_bytes", amountForm,
      R"(The memory of each tile, as in 4096 or "624 KiB". By default there is no limit.)",
      [](const Entry& entry, Device& device) { device.tileBytes = readBytes(entry.value); }}}};

} // namespace

Form deviceForm() { return deviceKeys.form(); }
Form dataflowForm() { return dataflowKeys.form(); }
Form trainingForm() { return trainingKeys.form(); }

void readDevice(const Entry& section, CaseDraft& draft) {
  requireOurs(draft.result.engine.kind, section.keySpan, "a device");
  deviceKeys.read(section.value, draft.result.config.device);
}

void readDataflow(const Entry& section, CaseDraft& draft) {
  dataflowKeys.read(section.value, draft.result);
  blaming(section.keySpan, [&] { checkBatchCount(draft.result.config); });
  if (draft.result.config.dataflow.batchesPerStep > 1) {
    requireOurs(draft.result.engine.kind, section.keySpan, "a step of several batches");
  }
}

void readTraining(const Entry& section, CaseDraft& draft) {
  requireOurs(draft.result.engine.kind, section.keySpan, "training");
  draft.result.config.training.emplace();
  trainingKeys.read(section.value, draft.result);
  if (section.value.find("loss") == nullptr) {
    invalid(section.keySpan, "training needs a loss");
  }
}

} // namespace graphspec::runner
