#include "engine/ir/op_context.hpp"

#include "engine/support/suggest.hpp"
#include "engine/tensor/value.hpp"

#include <ranges>

namespace graphspec {
namespace {

void checkArity(std::string_view what, size_t count, const Arity& arity) {
  if (count >= arity.least && count <= arity.most) {
    return;
  }
  const std::string expected = arity.most == arity.least   ? fmt::format("{}", arity.least)
                               : arity.most == Arity::many ? fmt::format("at least {}", arity.least)
                                                           : fmt::format("{} to {}", arity.least, arity.most);
  fail("has {} {}{}, but takes {}", count, what, count == 1 ? "" : "s", expected);
}

void checkSignature(const Op& op) {
  const OpDef& def = *op.def;
  if (def.deferral) {
    return; // Each specialisation is checked.
  }
  checkArity("input", op.inputs.size(), def.inputs);
  checkArity("output", op.outputs.size(), def.outputs);
  const size_t required =
      def.inputs.most == Arity::many && !op.is("Loop") ? op.inputs.size() : def.inputs.least;
  for (size_t index = 0; index < required; ++index) {
    if (!op.hasInput(index)) {
      fail("input {} is not optional", index);
    }
  }
  for (const auto& [name, value] : op.attributes) {
    const AttributeDef* declared = def.findAttribute(name);
    if (declared == nullptr) {
      auto known = def.attributes | std::views::transform(&AttributeDef::name) |
                   std::ranges::to<std::vector<std::string_view>>();
      fail("unknown attribute '{}'{}", name, suggestion(name, known));
    }
    if (kindOf(value) != declared->kind) {
      fail("attribute '{}' must be {}, not {}", name, describe(declared->kind), describe(kindOf(value)));
    }
  }
}

void runOnContents(const KernelContext& call) {
  std::vector<Array> inputs(call.inputs().size());
  std::ranges::transform(call.inputs(), inputs.begin(), contentsOf);
  call.op().def->kernel({call, inputs, call.outputs(), call.batch(), call.callees()});
}

} // namespace

std::vector<TensorType> inferTypes(const OpContext& op) {
  checkSignature(op.op());
  for (const TensorId input : op.op().inputs) {
    if (!op.op().def->takesAnyValue && input != TensorId::None && op.graph()[input].type.isDynamic()) {
      fail("'{}' is dynamic, but {} takes only tensors with static shapes", op.graph()[input].name,
           op.op().def->name);
    }
  }
  const bool nativeOnly = !op.op().def->admitsNonNative();
  for (size_t index = 0; nativeOnly && index < op.inputCount(); ++index) {
    if (op.hasInput(index) && !isNative(op.inputType(index).dtype)) {
      fail("input '{}' is {}, which the op does not take", op.graph()[op.op().inputs[index]].name,
           toString(op.inputType(index).dtype));
    }
  }
  std::vector<TensorType> types = op.op().def->infer(op);
  ensure(types.size() >= op.outputCount(), "inference gives a type for every output");
  types.resize(op.outputCount());
  for (const TensorType& type : types) {
    checkLimits(type);
    if (nativeOnly && !isNative(type.dtype)) {
      fail("cannot give an output of type {}", toString(type.dtype));
    }
  }
  return types;
}

void runKernel(const KernelContext& call) {
  if (std::ranges::all_of(call.outputs(), [](const Array& output) {
        return output.elements() == 0 && output.type().isTensor();
      })) {
    return;
  }
  try {
    (call.op().def->takesAnyValue ? runOnContents : call.op().def->kernel)(call);
  } catch (const Error& error) {
    if (call.op().def->deferral) {
      throw; // Its specialisation has named it.
    }
    fail("{}: {}", describe(call.op()), error.what());
  }
}

std::string describe(const Op& op) { return fmt::format("node '{}' ({})", op.name, op.typeName()); }

} // namespace graphspec
