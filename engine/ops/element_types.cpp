#include "engine/ops/element_types.hpp"

namespace graphspec::ops {

namespace {

struct InputTypeError : Error {
  InputTypeError(size_t index, const std::string& message) : Error(message), input(index) {}
  size_t input;
};

/// Whether `infer` objects to the type of the first input, when all inputs have this type.
bool refusesFirstInput(const OpRegistry& registry, const OpDef& def, const TensorType& type) {
  Graph graph(registry);
  Op op{.def = &def,
        .inputs = std::vector(def.inputs.least, graph.addInput("x", type)),
        .outputs = std::vector(def.outputs.least, TensorId::None)};
  for (const AttributeDef& declared : def.attributes) {
    if (declared.fallback) {
      op.attributes.set(declared.name, *declared.fallback);
    }
  }
  try {
    def.infer({graph, op});
    return false;
  } catch (const InputTypeError& error) {
    return error.input == 0;
  } catch (const Error&) {
    return false;
  }
}

} // namespace

void refuseInputType(const OpContext& op, size_t input, std::string_view wanted) {
  throw InputTypeError(input,
                       fmt::format("input '{}' is {}, but must be {}", op.graph()[op.op().inputs[input]].name,
                                   toString(op.inputType(input).dtype), wanted));
}

void requireOneOf(const OpContext& op, size_t input, std::initializer_list<DType> allowed) {
  if (std::ranges::contains(allowed, op.inputType(input).dtype)) {
    return;
  }
  std::string wanted;
  for (size_t left = allowed.size(); const DType dtype : allowed) {
    --left;
    wanted += fmt::format("{}{}", toString(dtype), left > 1 ? ", " : left == 1 ? " or " : "");
  }
  refuseInputType(op, input, wanted);
}

std::vector<DType> firstInputTypes(const OpRegistry& registry, const OpDef& def) {
  // A check of the rank may come before that of the type.
  const std::array<Shape, 4> shapes{{{1}, {1, 1}, {1, 1, 1}, {1, 1, 1, 1}}};
  std::vector<DType> taken;
  std::ranges::copy_if(allDTypes(), std::back_inserter(taken), [&](DType dtype) {
    return def.inputs.least > 0 && (isNative(dtype) || def.admitsNonNative()) &&
           std::ranges::none_of(shapes, [&](const Shape& shape) {
             return refusesFirstInput(registry, def, {.dtype = dtype, .shape = shape});
           });
  });
  return taken;
}

} // namespace graphspec::ops
