// Sequences and optionals. Their types show only at run time, so the kernels do the checking.

#include "engine/ir/subgraph.hpp"
#include "engine/ops/control_flow.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/join.hpp"
#include "engine/tensor/split.hpp"
#include "engine/tensor/value.hpp"

namespace graphspec::ops {
namespace {

std::vector<TensorType> inferDynamic(const OpContext& op) {
  return {op.outputCount(), TensorType::dynamic()};
}

void requireSequence(const OpContext& op) {
  if (!op.inputType(0).isDynamic()) {
    fail("expected a sequence, found {}", toString(op.inputType(0)));
  }
}

std::vector<TensorType> inferFromSequence(const OpContext& op) {
  requireSequence(op);
  return inferDynamic(op);
}

/// The position that an input gives, from the front. `slack` is 1 where the end itself is one.
size_t positionIn(const KernelContext& call, size_t input, int64_t slack) {
  const int64_t length = std::ssize(entriesOf(call.input(0)));
  int64_t position = length - 1 + slack;
  if (call.hasInput(input)) {
    const Array& given = call.input(input);
    position =
        soleElement(given, given.dtype() == DType::Int32 ? DType::Int32 : DType::Int64, "the position");
  }
  if (position < -length || position >= length + slack) {
    fail("position {} is out of range for a sequence of length {}", position, length);
  }
  return static_cast<size_t>(position < 0 ? position + length : position);
}

void insertKernel(const KernelContext& call) {
  call.output().assign(inserted(call.input(0), positionIn(call, 2, 1), call.input(1)));
}

void eraseKernel(const KernelContext& call) {
  call.output().assign(erased(call.input(0), positionIn(call, 1, 0)));
}

void splitToSequenceKernel(const KernelContext& call) {
  const Array whole = requireTensor(call.input(0), "the input");
  const size_t axis = resolveAxis(call.attributes().integer("axis"), whole.type().rank());
  const int64_t length = whole.shape()[axis];
  const bool keepsAxis = call.hasInput(1) || call.attributes().flag("keepdims");
  std::vector<Array> entries;
  int64_t first = 0;
  for (const int64_t part :
       call.hasInput(1) ? partLengths(call.input(1), length) : Ints(static_cast<size_t>(length), 1)) {
    entries.push_back(keepsAxis ? sliceAlong(whole, axis, first, part) : entryAlong(whole, axis, first));
    first += part;
  }
  call.output().assign(makeSequence(whole.dtype(), entries));
}

void concatFromSequenceKernel(const KernelContext& call) {
  const std::span<const Array> entries = entriesOf(call.input(0));
  if (entries.empty()) {
    fail("the sequence is empty");
  }
  call.output().assign(
      (call.attributes().flag("new_axis") ? stack : concatenate)(entries, call.attributes().integer("axis")));
}

std::vector<TensorType> inferSequenceMap(const OpContext& op) {
  const Graph& body = *op.attributes().graph("body");
  requireArguments(op, body, 0, 0);
  if (ownInputCount(op) == 0 || body.anchors().size() != op.outputCount()) {
    fail("must have an input, and as many outputs as its body");
  }
  return inferFromSequence(op);
}

void sequenceMapKernel(const KernelContext& call) {
  const size_t length = entriesOf(call.input(0)).size();
  std::vector<size_t> mapped;
  for (size_t input = 0; input < ownInputCount(call); ++input) {
    if (call.input(input).type().kind == ValueKind::Sequence) {
      mapped.push_back(input);
      if (const size_t other = entriesOf(call.input(input)).size(); other != length) {
        fail("it maps sequences of lengths {} and {}", length, other);
      }
    }
  }
  std::vector<Array> arguments(std::from_range, call.inputs());
  std::vector<std::vector<Array>> outputs(call.outputCount());
  for (size_t position = 0; position < length; ++position) {
    for (const size_t input : mapped) {
      arguments[input] = entriesOf(call.input(input))[position];
    }
    const std::vector<Array> results = runIteration(call, arguments, static_cast<int64_t>(position));
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index].push_back(results[index]);
    }
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    const auto declared = static_cast<DType>(call.attributes().ints("scan_types")[index]);
    call.output(index).assign(
        makeSequence(length == 0 ? declared : outputs[index][0].dtype(), outputs[index]));
  }
}

bool hasElement(const KernelContext& call) {
  return call.hasInput(0) && call.input(0).type().kind != ValueKind::Nothing;
}

void getElementKernel(const KernelContext& call) {
  if (!hasElement(call)) {
    fail("the optional has no element");
  }
  call.output().assign(call.input(0));
}

void addTakingAnyValue(OpRegistry& registry, int since, std::initializer_list<OpDef> defs) {
  for (OpDef def : defs) {
    def.since = since;
    def.anyElementType = true;
    def.takesAnyValue = true;
    registry.add(std::move(def));
  }
}

} // namespace

void addSequenceOps(OpRegistry& registry) {
  addTakingAnyValue(
      registry, 11,
      {{.name = "SequenceEmpty",
        .inputs = {0},
        .attributes = {attribute("dtype", int64_t{std::to_underlying(DType::Float)})},
        .infer = inferDynamic,
        .kernel =
            [](const KernelContext& call) {
              call.output().assign(makeSequence(dtypeFromOnnx(call.attributes().integer("dtype")), {}));
            }},
       {.name = "SequenceConstruct",
        .inputs = {1, Arity::many},
        .infer = inferDynamic,
        .kernel =
            [](const KernelContext& call) {
              call.output().assign(makeSequence(call.input(0).dtype(), call.inputs()));
            }},
       {.name = "SequenceInsert", .inputs = {2, 3}, .infer = inferFromSequence, .kernel = insertKernel},
       {.name = "SequenceErase", .inputs = {1, 2}, .infer = inferFromSequence, .kernel = eraseKernel},
       {.name = "SequenceAt",
        .inputs = {2},
        .infer = inferFromSequence,
        .kernel =
            [](const KernelContext& call) {
              call.output().assign(entriesOf(call.input(0))[positionIn(call, 1, 0)]);
            }},
       {.name = "SequenceLength",
        .infer =
            [](const OpContext& op) {
              requireSequence(op);
              return std::vector<TensorType>{{.dtype = DType::Int64}};
            },
        .kernel =
            [](const KernelContext& call) {
              call.output().span<int64_t>()[0] = std::ssize(entriesOf(call.input(0)));
            }},
       {.name = "SplitToSequence",
        .inputs = {1, 2},
        .attributes = {attribute("axis", 0), attribute("keepdims", 1)},
        .infer = inferDynamic,
        .kernel = splitToSequenceKernel},
       {.name = "ConcatFromSequence",
        .attributes = {attribute("axis", AttributeKind::Int), attribute("new_axis", 0)},
        .infer = inferFromSequence,
        .kernel = concatFromSequenceKernel}});
  registry.add(withCaptures({.name = "SequenceMap",
                             .since = 17,
                             .inputs = {1, Arity::many},
                             .outputs = {1, Arity::many},
                             .attributes = {attribute("body", AttributeKind::Graph), scanTypes()},
                             .infer = inferSequenceMap,
                             .kernel = sequenceMapKernel}));
  addTakingAnyValue(
      registry, 15,
      {{.name = "Optional",
        .inputs = {0, 1},
        // The type is in ONNX's text syntax.
        .attributes = {attribute("type", AttributeKind::String)},
        .infer = inferDynamic,
        .kernel =
            [](const KernelContext& call) {
              call.output().assign(call.hasInput(0) ? call.input(0) : nothing());
            }},
       {.name = "OptionalHasElement",
        .inputs = {0, 1},
        .infer = [](const OpContext&) { return std::vector<TensorType>{{.dtype = DType::Bool}}; },
        .kernel = [](const KernelContext& call) { call.output().span<bool>()[0] = hasElement(call); }},
       {.name = "OptionalGetElement",
        .infer = [](const OpContext& op) { return std::vector{op.inputType(0)}; },
        .kernel = getElementKernel}});
}

} // namespace graphspec::ops
