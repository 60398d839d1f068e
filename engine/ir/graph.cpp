#include "engine/ir/graph.hpp"

#include "engine/ir/op_context.hpp"

#include <array>

namespace graphspec {
namespace {

void normalize(Op& op) {
  while (!op.inputs.empty() && op.inputs.back() == TensorId::None) {
    op.inputs.pop_back();
  }
  for (const AttributeDef& attribute : op.def->attributes) {
    if (attribute.fallback && !op.attributes.has(attribute.name)) {
      op.attributes.set(attribute.name, *attribute.fallback);
    }
  }
}

auto namesOf(const Graph& graph) {
  return [&graph](auto id) -> std::string_view { return graph[id].name; };
}

} // namespace

std::string_view toString(TensorKind kind) {
  constexpr auto names = std::to_array<std::string_view>(
      {"input", "constant", "weight", "optimizer_state", "buffer", "activation"});
  return names[std::to_underlying(kind)];
}

std::vector<OpId> Graph::ops() const {
  std::vector<OpId> result;
  result.reserve(ops_.size());
  for (OpId id = first_; id != OpId::None; id = next(id)) {
    result.push_back(id);
  }
  return result;
}

std::vector<TensorId> Graph::tensors() const {
  std::vector<TensorId> result;
  result.reserve(tensors_.size());
  for (size_t index = 0; index < tensorsAlive_.size(); ++index) {
    if (tensorsAlive_[index]) {
      result.push_back(static_cast<TensorId>(index));
    }
  }
  return result;
}

std::vector<TensorId> Graph::tensors(TensorKind kind) const {
  std::vector<TensorId> result = tensors();
  std::erase_if(result, [&](TensorId id) { return (*this)[id].kind != kind; });
  return result;
}

OpId Graph::findOp(const std::string& name) const {
  const OpId found = opNames_.find(name, namesOf(*this));
  return found != OpId::None && contains(found) ? found : OpId::None;
}

TensorId Graph::findTensor(const std::string& name) const {
  const TensorId found = tensorNames_.find(name, namesOf(*this));
  return found != TensorId::None && contains(found) ? found : TensorId::None;
}

const Op* Graph::producerOf(TensorId id) const {
  const OpId producer = (*this)[id].producer;
  return producer == OpId::None ? nullptr : &(*this)[producer];
}

int64_t Graph::ipuOf(TensorId id) const {
  const Op* producer = producerOf(id);
  if (producer == nullptr) {
    return (*this)[id].placement.ipu.value_or(0);
  }
  return producer->is("IpuCopy") ? producer->attributes.integer("to") : producer->ipu();
}

std::string Graph::freshName(const std::string& base) {
  std::string name = base;
  while (opNames_.find(name, namesOf(*this)) != OpId::None ||
         tensorNames_.find(name, namesOf(*this)) != TensorId::None) {
    name = fmt::format("{}{}", base, ++nameCounts_[base] + 1);
  }
  return name;
}

TensorId Graph::addInput(std::string name, TensorType type) {
  return addTensor({.name = std::move(name), .type = std::move(type), .kind = TensorKind::Input});
}

TensorId Graph::addValue(std::string name, TensorKind kind, Array value) {
  TensorType type = value.type();
  return addTensor({.name = std::move(name),
                    .type = std::move(type),
                    .kind = kind,
                    .value = std::move(value),
                    .computedBy = pass_ == "import" ? std::string_view() : pass_});
}

TensorId Graph::addBuffer(std::string name, TensorType type) {
  return addTensor({.name = std::move(name), .type = std::move(type), .kind = TensorKind::Buffer});
}

OpId Graph::addOp(OpRequest request, OpId before) {
  const auto id = static_cast<OpId>(ops_.size());
  Op op{.id = id,
        .name = std::move(request.name),
        .def = request.def,
        .inputs = std::move(request.inputs),
        .outputs = std::vector(request.outputs.size(), TensorId::None),
        .attributes = std::move(request.attributes),
        .annotations = std::move(request.annotations),
        .section = request.section,
        .madeBy = pass_};
  normalize(op);
  std::vector<TensorType> types = inferTypes({*this, op});
  ensure(findOp(op.name) == OpId::None, "op names are unique");
  for (size_t index = 0; index < types.size(); ++index) {
    op.outputs[index] = addTensor(
        {.name = std::move(request.outputs[index]), .type = std::move(types[index]), .producer = id});
  }
  noteSubgraphs(op);
  opNames_.set(op.name, id, namesOf(*this));
  ops_.append({.op = std::move(op)});
  links_.emplace_back();
  link(id, before);
  addUses(id);
  return id;
}

void Graph::setInput(OpId id, size_t index, TensorId input) {
  dropUse(id, index);
  change(id).inputs[index] = input;
  addUse(id, index);
}

void Graph::redefine(OpId id, const OpDef& def, std::vector<TensorId> inputs, Attributes attributes) {
  dropUses(id);
  Op& op = change(id);
  op.def = &def;
  op.inputs = std::move(inputs);
  op.attributes = std::move(attributes);
  normalize(op);
  noteSubgraphs(op);
  addUses(id);
}

void Graph::setAttribute(OpId id, std::string_view name, Attribute value) {
  change(id).attributes.set(name, std::move(value));
  noteSubgraphs((*this)[id]);
}

void Graph::replaceUses(TensorId from, TensorId to) {
  const TensorSlot& slot = tensors_[indexOf(from)];
  while (from != to && !slot.tensor.readers.empty()) {
    setInput(slot.tensor.readers.back(), slot.useInputs.back(), to);
  }
}

void Graph::replaceOp(OpId id, TensorId result) { replaceOp(id, {&result, 1}); }

void Graph::replaceOp(OpId id, std::span<const TensorId> results) {
  const std::vector<TensorId>& outputs = (*this)[id].outputs;
  for (size_t index = 0; index < results.size(); ++index) {
    const TensorId result = results[index];
    if (result == TensorId::None) {
      continue; // Nothing needs that output.
    }
    Tensor& old = change(outputs[index]);
    replaceUses(old.id, result);
    change(result).anchored = std::exchange(old.anchored, false);
    change(result).pinned = std::exchange(old.pinned, false);
    if ((*this)[result].anchored) {
      std::ranges::replace(anchors_, old.id, result);
    }
  }
  eraseOp(id);
  for (size_t index = 0; index < results.size(); ++index) {
    if (results[index] != TensorId::None) {
      rename(results[index], (*this)[outputs[index]].name);
    }
  }
}

void Graph::succeed(OpId id, const Op& erased) {
  Op& op = change(id);
  opNames_.set(op.name, OpId::None, namesOf(*this));
  op.name = erased.name;
  op.madeBy = erased.madeBy;
  opNames_.set(op.name, id, namesOf(*this));
  removals_.erase(std::ranges::find_last(removals_, op.name, &Removal::name).begin());
}

void Graph::foldOp(OpId id, std::span<const Array> values) {
  detach(id);
  for (size_t index = 0; index < values.size(); ++index) {
    Tensor& tensor = change((*this)[id].outputs[index]);
    tensor.kind = TensorKind::Constant;
    tensor.type = values[index].type();
    tensor.value = values[index];
    tensor.producer = OpId::None;
    tensor.computedBy = pass_;
  }
}

void Graph::eraseOp(OpId id) {
  detach(id);
  for (const TensorId output : (*this)[id].outputs) {
    eraseTensor(output);
  }
}

void Graph::eraseTensor(TensorId id) {
  Tensor& tensor = change(id);
  ensure(tensor.isUnused(), "an erased tensor is unused");
  tensor.value = {};
  tensorsAlive_[indexOf(id)] = false;
}

void Graph::rename(TensorId id, std::string name) {
  if (findTensor(name) != TensorId::None) {
    fail("tensor '{}' is defined twice", name);
  }
  Tensor& tensor = change(id);
  tensorNames_.set(tensor.name, TensorId::None, namesOf(*this));
  tensorNames_.set(name, id, namesOf(*this));
  tensor.name = std::move(name);
}

void Graph::anchor(TensorId id) {
  if (!std::exchange(change(id).anchored, true)) {
    anchors_.push_back(id);
  }
}

void Graph::setPinned(TensorId id, bool pinned) { tensors_[indexOf(id)].tensor.pinned = pinned; }

void Graph::setValue(TensorId id, Array value) { change(id).value = std::move(value); }

void Graph::makeConstant(TensorId input, Array value) {
  change(input).kind = TensorKind::Constant;
  setValue(input, std::move(value));
}

void Graph::markDecidesShape(TensorId id, const Array& value) {
  Tensor& tensor = change(id);
  tensor.decidesShape = true;
  if (tensor.kind == TensorKind::Input) {
    tensor.value = value.clone();
  }
}

void Graph::annotate(OpId id, Annotations annotations) {
  ops_[indexOf(id)].op.annotations = std::move(annotations);
}

void Graph::place(OpId id, const Placement& placement) {
  revision_ += std::exchange(ops_[indexOf(id)].op.annotations.placement, placement) == placement ? 0 : 1;
}

void Graph::place(TensorId id, const Placement& placement) {
  revision_ += std::exchange(tensors_[indexOf(id)].tensor.placement, placement) == placement ? 0 : 1;
}

void Graph::setTileMap(std::shared_ptr<const TileMap> map) {
  tileMap_ = std::move(map);
  ++revision_;
}

void Graph::setInPlace(OpId id, size_t input) { change(id).inPlace = input; }

void Graph::undoInPlace(OpId id, std::string_view changedBy) {
  Op& op = change(id);
  op.inPlace.reset();
  op.changedBy = changedBy;
}

void Graph::addConstraint(OpId first, OpId second) {
  ops_[indexOf(second)].op.after.push_back(first);
  ++revision_;
}

void Graph::reorder(std::span<const OpId> order) {
  first_ = last_ = OpId::None;
  for (const OpId id : order) {
    link(id, OpId::None);
  }
}

Op& Graph::change(OpId id) {
  ++revision_;
  Op& op = ops_[indexOf(id)].op;
  op.changedBy = pass_;
  return op;
}

Tensor& Graph::change(TensorId id) {
  ++revision_;
  return tensors_[indexOf(id)].tensor;
}

TensorId Graph::addTensor(Tensor tensor) {
  checkLimits(tensor.type);
  const TensorId id = tensor.id = static_cast<TensorId>(tensors_.size());
  if (findTensor(tensor.name) != TensorId::None) {
    fail("tensor '{}' is defined twice", tensor.name);
  }
  tensorNames_.set(tensor.name, id, namesOf(*this));
  tensors_.append({.tensor = std::move(tensor)});
  tensorsAlive_.push_back(true);
  ++revision_;
  return id;
}

void Graph::noteSubgraphs(const Op& op) {
  for (const auto& [name, value] : op.attributes) {
    mayHaveSubgraphs_ = mayHaveSubgraphs_ || std::holds_alternative<Subgraph>(value);
  }
}

void Graph::link(OpId id, OpId before) {
  Link& link = links_[indexOf(id)];
  link.next = before;
  link.previous = std::exchange(before == OpId::None ? last_ : links_[indexOf(before)].previous, id);
  (link.previous == OpId::None ? first_ : links_[indexOf(link.previous)].next) = id;
  ++revision_;
}

void Graph::addUse(OpId id, size_t input) {
  OpSlot& reader = ops_[indexOf(id)];
  if (reader.op.hasInput(input)) {
    TensorSlot& used = tensors_[indexOf(reader.op.inputs[input])];
    reader.usePositions[input] = static_cast<uint32_t>(used.useInputs.size());
    used.tensor.readers.push_back(id);
    used.useInputs.push_back(static_cast<uint32_t>(input));
  }
}

// The last use fills the gap, so that this is quick even for a tensor with very many readers.
void Graph::dropUse(OpId id, size_t input) {
  const OpSlot& reader = ops_[indexOf(id)];
  if (reader.op.hasInput(input)) {
    TensorSlot& used = tensors_[indexOf(reader.op.inputs[input])];
    const uint32_t gap = reader.usePositions[input];
    const OpId moved = used.tensor.readers[gap] = used.tensor.readers.back();
    const uint32_t movedInput = used.useInputs[gap] = used.useInputs.back();
    ops_[indexOf(moved)].usePositions[movedInput] = gap;
    used.tensor.readers.pop_back();
    used.useInputs.pop_back();
  }
}

void Graph::addUses(OpId id) {
  OpSlot& slot = ops_[indexOf(id)];
  slot.usePositions.resize(slot.op.inputs.size());
  for (size_t input = 0; input < slot.op.inputs.size(); ++input) {
    addUse(id, input);
  }
}

void Graph::dropUses(OpId id) {
  for (size_t input = 0; input < (*this)[id].inputs.size(); ++input) {
    dropUse(id, input);
  }
}

void Graph::detach(OpId id) {
  dropUses(id);
  Link& link = links_[indexOf(id)];
  (link.previous == OpId::None ? first_ : links_[indexOf(link.previous)].next) = link.next;
  (link.next == OpId::None ? last_ : links_[indexOf(link.next)].previous) = link.previous;
  link.alive = false;
  const Op& op = (*this)[id];
  removals_.push_back({.name = op.name, .def = op.def, .pass = pass_});
  ++revision_;
}

} // namespace graphspec
