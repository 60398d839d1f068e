#include "engine/onnx/static_sequences.hpp"

#include "engine/onnx/scope.hpp"
#include "engine/tensor/split.hpp"

#include <ranges>

namespace graphspec {
namespace {

/// A split into more parts than this is left to run time.
constexpr int64_t maxStaticParts = 100'000;

bool editsSequence(const Op* op) {
  return op != nullptr && (op->is("SequenceInsert") || op->is("SequenceErase") || op->is("Identity"));
}

bool importSequenceAt(ImportScope& scope, const DecodedNode& node, const StaticSequences::Contents& contents,
                      TensorId position) {
  const std::optional<size_t> index = scope.staticSequences().indexAt(position, contents.entries.size(), 0);
  if (!index) {
    return false;
  }
  const StaticSequences::Entry& entry = contents.entries[*index];
  const OpRegistry& registry = scope.graph().registry();
  if (entry.squeezed) {
    const TensorId part = Builder(scope.graph(), node.name, {}, Section::Forward, OpId::None)
                              .add("Slice", {entry.tensor}, entry.slice);
    scope.addAsSpelled(node, registry.get("Squeeze"), {part}, {{"axes", entry.slice.ints("axes")}});
  } else {
    scope.addAsSpelled(node, registry.get(entry.slice.empty() ? "Identity" : "Slice"), {entry.tensor},
                       entry.slice);
  }
  return true;
}

void importConcatFromSequence(ImportScope& scope, const DecodedNode& node,
                              const StaticSequences::Contents& contents) {
  Builder builder(scope.graph(), node.name, {}, Section::Forward, OpId::None);
  auto parts =
      contents.entries |
      std::views::transform([&](const StaticSequences::Entry& entry) { return entry.build(builder); }) |
      std::ranges::to<std::vector>();
  Attributes attributes = node.attributes;
  if (attributes.has("new_axis") && attributes.flag("new_axis")) {
    parts = withUnitAxis(builder, std::move(parts), attributes.integer("axis"));
  }
  attributes.erase("new_axis");
  scope.addAsSpelled(node, scope.graph().registry().get("Concat"), std::move(parts), std::move(attributes));
}

} // namespace

TensorId StaticSequences::Entry::build(Builder& builder) const {
  const TensorId part = slice.empty() ? tensor : builder.add("Slice", {tensor}, slice);
  return squeezed ? builder.add("Squeeze", {part}, {{"axes", slice.ints("axes")}}) : part;
}

const StaticSequences::Contents* StaticSequences::find(TensorId sequence) {
  std::vector<const Op*> edits;
  TensorId start = sequence;
  while (!known_.contains(start) && editsSequence(graph_.producerOf(start))) {
    start = edits.emplace_back(graph_.producerOf(start))->inputs[0];
  }
  // The contents move on to the newer sequence, so a chain of edits takes linear time.
  std::optional<Contents> contents;
  if (auto known = known_.extract(start)) {
    contents = std::move(known.mapped());
  } else if (const Op* source = graph_.producerOf(start)) {
    contents = madeBy(*source);
  }
  for (size_t index = edits.size(); contents && index-- > 0;) {
    if (!edit(*edits[index], *contents)) {
      contents.reset();
    }
  }
  const std::optional<Contents>& kept = known_[sequence] = std::move(contents);
  return kept ? &*kept : nullptr;
}

std::optional<size_t> StaticSequences::indexAt(TensorId position, size_t length, size_t slack) {
  const std::optional<Array> value = constantIntegers(position);
  if (!value || value->elements() != 1) {
    return std::nullopt;
  }
  const int64_t given = value->toInts()[0];
  const int64_t index = given < 0 ? given + static_cast<int64_t>(length) : given;
  return index >= 0 && std::cmp_less(index, length + slack) ? std::optional<size_t>(index) : std::nullopt;
}

std::optional<Array> StaticSequences::constantIntegers(TensorId id) {
  return values_.settled(id) == Settled::ByModel && isInteger(graph_[id].type.dtype)
             ? std::optional(values_.valueOf(id))
             : std::nullopt;
}

bool StaticSequences::fits(TensorId tensor, DType dtype) const {
  return tensor != TensorId::None && graph_[tensor].type.isTensor() && graph_[tensor].type.dtype == dtype;
}

std::optional<StaticSequences::Contents> StaticSequences::madeBy(const Op& op) {
  if (op.is("SequenceEmpty")) {
    return Contents{.dtype = dtypeFromOnnx(op.attributes.integer("dtype"))};
  }
  if (!op.is("SequenceConstruct")) {
    return op.is("SplitToSequence") ? partsOf(op) : std::nullopt;
  }
  Contents contents{.dtype = graph_[op.inputs[0]].type.dtype};
  for (const TensorId input : op.inputs) {
    if (!fits(input, contents.dtype)) {
      return std::nullopt;
    }
    contents.entries.push_back({.tensor = input});
  }
  return contents;
}

std::optional<StaticSequences::Contents> StaticSequences::partsOf(const Op& split) {
  const TensorType& whole = graph_[split.inputs[0]].type;
  const std::optional<Array> sizes =
      split.hasInput(1) ? constantIntegers(split.inputs[1]) : Array::of({}, Ints{1});
  if (whole.isDynamic() || !sizes) {
    return std::nullopt;
  }
  const int64_t axis = split.attributes.integer("axis");
  const int64_t total = whole.shape[resolveAxis(axis, whole.rank())];
  if (sizes->shape().empty() && total / maxStaticParts > sizes->toInts()[0]) {
    return std::nullopt;
  }
  Contents contents{.dtype = whole.dtype};
  for (int64_t first = 0; const int64_t length : partLengths(*sizes, total)) {
    contents.entries.push_back(
        {.tensor = split.inputs[0],
         .slice = {{"starts", Ints{first}}, {"ends", Ints{first + length}}, {"axes", Ints{axis}}},
         .squeezed = !split.hasInput(1) && !split.attributes.flag("keepdims")});
    first += length;
  }
  return contents;
}

bool StaticSequences::edit(const Op& op, Contents& contents) {
  if (op.is("Identity")) {
    return true;
  }
  std::vector<Entry>& entries = contents.entries;
  const bool inserts = op.is("SequenceInsert");
  if (inserts ? !fits(op.inputs[1], contents.dtype) : entries.empty()) {
    return false;
  }
  const size_t slack = inserts ? 1 : 0;
  const size_t position = inserts ? 2 : 1;
  const std::optional<size_t> index = op.hasInput(position)
                                          ? indexAt(op.inputs[position], entries.size(), slack)
                                          : entries.size() + slack - 1;
  if (!index) {
    return false;
  }
  const auto at = entries.begin() + static_cast<ptrdiff_t>(*index);
  inserts ? entries.insert(at, {.tensor = op.inputs[1]}) : entries.erase(at);
  return true;
}

std::vector<TensorId> withUnitAxis(Builder& builder, std::vector<TensorId> tensors, int64_t axis) {
  for (TensorId& tensor : tensors) {
    tensor = builder.add("Unsqueeze", {tensor}, {{"axes", Ints{axis}}});
  }
  return tensors;
}

bool importSequenceReader(ImportScope& scope, const DecodedNode& node) {
  const bool picks = node.type == "SequenceAt";
  const bool joins = node.type == "ConcatFromSequence";
  if (!picks && !joins && node.type != "SequenceLength") {
    return false;
  }
  // The op itself reports a node that is malformed.
  const std::vector<TensorId> inputs = scope.inputsOf(node);
  if (inputs.size() != (picks ? 2 : 1) || node.outputs.size() != 1 || (!joins && !node.attributes.empty()) ||
      std::ranges::contains(inputs, TensorId::None)) {
    return false;
  }
  // Inference needs no gradient, and keeps the ops that a spec may look for.
  const Op* source = scope.graph().producerOf(inputs[0]);
  if (scope.source().purpose == ImportPurpose::Inference &&
      (!picks || source == nullptr || !source->is("SplitToSequence"))) {
    return false;
  }
  const StaticSequences::Contents* contents = scope.staticSequences().find(inputs[0]);
  if (contents == nullptr || (joins && contents->entries.empty())) {
    return false;
  }
  if (picks) {
    return importSequenceAt(scope, node, *contents, inputs[1]);
  }
  if (joins) {
    importConcatFromSequence(scope, node, *contents);
  } else {
    scope.defineConstant(node.outputs[0], Array::of({}, Ints{std::ssize(contents->entries)}));
  }
  return true;
}

} // namespace graphspec
