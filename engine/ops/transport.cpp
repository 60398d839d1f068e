#include "engine/ops/define.hpp"
#include "engine/ops/families.hpp"

// The ops that move tensors between IPUs, pipeline stages and remote memory.
namespace graphspec::ops {
namespace {

std::vector<TensorType> typesOfInputs(const OpContext& op) {
  std::vector<TensorType> types;
  types.reserve(op.inputCount());
  for (size_t index = 0; index < op.inputCount(); ++index) {
    types.push_back(op.inputType(index));
  }
  return types;
}

void copyInputs(const KernelContext& call) {
  for (size_t index = 0; index < call.outputCount(); ++index) {
    call.output(index).assign(call.input(index));
  }
}

void requireInputType(const OpContext& op, size_t input, const TensorType& type) {
  if (op.inputType(input) != type) {
    fail("input {} is {}, but must be {}", input, toString(op.inputType(input)), toString(type));
  }
}

/// Input 0 is a ring with an entry for each batch in flight.
TensorType ringEntry(const OpContext& op) {
  requireRank(op, 0, 1, maxRank);
  const TensorType& ring = op.inputType(0);
  TensorType entry{.dtype = ring.dtype, .shape = Shape(ring.shape.begin() + 1, ring.shape.end())};
  if (ring.shape[0] == 0) {
    fail("its ring is empty");
  }
  if (op.hasInput(1)) {
    requireInputType(op, 1, entry);
  }
  return entry;
}

Array entryOfBatch(const KernelContext& call, const Array& ring) {
  return ring.at(static_cast<int64_t>(call.batch() % static_cast<uint64_t>(ring.shape()[0])));
}

std::vector<TensorType> inferStash(const OpContext& op) {
  TensorType ring = ringEntry(op);
  ring.shape.insert(ring.shape.begin(), op.attributes().integer("size"));
  requireInputType(op, 0, ring);
  return {ring};
}

} // namespace

void addTransportOps(OpRegistry& registry) {
  const auto add = [&](OpDef def) {
    def.domain = graphspecDomain;
    def.anyElementType = true;
    registry.add(std::move(def));
  };
  add({.name = "IpuCopy",
       .inputs = {1, Arity::many},
       .outputs = {1, Arity::many},
       .attributes = {attribute("from", AttributeKind::Int), attribute("to", AttributeKind::Int)},
       .infer =
           [](const OpContext& op) {
             if (op.inputCount() != op.outputCount()) {
               fail("must have an output for each input");
             }
             return typesOfInputs(op);
           },
       .kernel = copyInputs});
  add({.name = "Stash",
       .inputs = {2},
       .attributes = {attribute("size", AttributeKind::Int)},
       .updatesState = true,
       .infer = inferStash,
       .kernel = [](const KernelContext& call) {
         call.output().assign(call.input(0));
         entryOfBatch(call, call.output()).assign(call.input(1));
       }});
  add({.name = "Restore",
       .inputs = {1, 2},
       .destination = 1,
       .infer = [](const OpContext& op) { return std::vector{ringEntry(op)}; },
       .kernel = [](const KernelContext& call) { call.output().assign(entryOfBatch(call, call.input(0))); }});
  add({.name = "RemoteLoad", .infer = typesOfInputs, .kernel = copyInputs});
  add({.name = "RemoteStore",
       .inputs = {2},
       .updatesState = true,
       .infer =
           [](const OpContext& op) {
             requireInputType(op, 1, op.inputType(0));
             return typesOfInputs(op);
           },
       .kernel = [](const KernelContext& call) { call.output().assign(call.input(1)); }});
}

} // namespace graphspec::ops
