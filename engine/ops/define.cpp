#include "engine/ops/define.hpp"

#include "engine/ops/element_types.hpp"
#include "engine/support/suggest.hpp"

namespace graphspec::ops {
namespace {

const std::string& inputName(const OpContext& op, size_t input) {
  return op.graph()[op.op().inputs[input]].name;
}

std::string_view describe(Types types) {
  switch (types) {
  case Types::Floats: return "a floating-point type";
  case Types::Integers: return "an integer type";
  case Types::Numbers: return "a numeric type";
  case Types::Bool: return "bool";
  case Types::Bits: return "bool or an integer type";
  case Types::All: break;
  }
  return "any type";
}

} // namespace

AttributeDef attribute(std::string_view name, Attribute fallback) {
  return {.name = name, .kind = kindOf(fallback), .fallback = std::move(fallback)};
}

AttributeDef attribute(std::string_view name, AttributeKind kind) { return {.name = name, .kind = kind}; }

AttributeDef operand(size_t index, AttributeDef attribute, DType type) {
  attribute.onnxInput = index;
  attribute.onnxInputType = type;
  return attribute;
}

void requireType(const OpContext& op, size_t input, Types allowed) {
  const DType dtype = op.inputType(input).dtype;
  const Types kind = isFloat(dtype)         ? Types::Floats
                     : isInteger(dtype)     ? Types::Integers
                     : dtype == DType::Bool ? Types::Bool
                                            : Types::All;
  if (!includes(allowed, kind)) {
    refuseInputType(op, input, describe(allowed));
  }
}

DType requireSameTypes(const OpContext& op, Types allowed, size_t first) {
  requireType(op, first, allowed);
  const DType dtype = op.inputType(first).dtype;
  for (size_t input = first + 1; input < op.inputCount(); ++input) {
    if (op.hasInput(input) && op.inputType(input).dtype != dtype) {
      fail("input '{}' is {}, but '{}' is {}", inputName(op, input), toString(op.inputType(input).dtype),
           inputName(op, first), toString(dtype));
    }
  }
  return dtype;
}

void requireRank(const OpContext& op, size_t input, size_t least, size_t most) {
  const size_t rank = op.inputType(input).rank();
  if (rank < least || rank > most) {
    fail("input '{}' has shape {}, but must have rank {}{}", inputName(op, input),
         toString(op.inputShape(input)),
         least == most  ? ""
         : rank < least ? "at least "
                        : "at most ",
         rank < least ? least : most);
  }
}

void requireShape(const OpContext& op, size_t input, const Shape& shape) {
  if (op.inputShape(input) != shape) {
    fail("input '{}' has shape {}, but must have shape {}", inputName(op, input),
         toString(op.inputShape(input)), toString(shape));
  }
}

size_t choice(const OpContext& op, std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string& value = op.attributes().string(name);
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    fail("attribute '{}' cannot be '{}'{}", name, value, suggest(value, choices));
  }
  return static_cast<size_t>(found - choices.begin());
}

size_t axisOf(const OpContext& op) {
  return resolveAxis(op.attributes().integer("axis"), op.inputType(0).rank());
}

std::vector<size_t> resolveAxes(const Ints& axes, size_t rank) {
  if (axes.size() > maxRank) {
    fail("{} axes are past the limit of {}", axes.size(), maxRank);
  }
  std::vector<size_t> resolved;
  for (const int64_t given : axes) {
    const size_t axis = resolveAxis(given, rank);
    if (std::ranges::contains(resolved, axis)) {
      fail("axes {} name axis {} twice", toString(axes), axis);
    }
    resolved.push_back(axis);
  }
  return resolved;
}

void fill(const Array& array, const Array& value) {
  const Array bits = array.bits();
  visitDType(bits.dtype(),
             [&]<typename T> { std::ranges::fill(bits.span<T>(), value.bits().span<const T>()[0]); });
}

DType computeType(DType dtype) {
  if (isFloat(dtype)) {
    return dtype == DType::Double ? DType::Double : DType::Float;
  }
  return dtype == DType::Bool || isUnsigned(dtype) ? DType::UInt64 : DType::Int64;
}

void runWidened(const KernelContext& call, const std::function<void(const KernelContext&)>& kernel) {
  const auto isWide = [](const Array& array) {
    return !array || computeType(array.dtype()) == array.dtype();
  };
  if (std::ranges::all_of(call.inputs(), isWide) && std::ranges::all_of(call.outputs(), isWide)) {
    kernel(call);
    return;
  }
  std::vector<Array> inputs;
  for (const Array& input : call.inputs()) {
    inputs.push_back(isWide(input) ? input : input.cast(computeType(input.dtype())));
  }
  std::vector<Array> outputs;
  for (const Array& output : call.outputs()) {
    outputs.push_back(isWide(output)
                          ? output
                          : Array::allocate({.dtype = computeType(output.dtype()), .shape = output.shape()}));
  }
  kernel({call, inputs, outputs, call.batch()});
  for (size_t index = 0; index < outputs.size(); ++index) {
    call.output(index).assign(outputs[index]);
  }
}

} // namespace graphspec::ops
