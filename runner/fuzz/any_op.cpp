#include "runner/fuzz/any_op.hpp"

namespace graphspec::runner::fuzz {
namespace {

constexpr int attemptsPerCall = 3;

DType drawType(Sketch& sketch, const Parameter& parameter) {
  for (const DType usual : {sketch.traits.floats, DType::Int64}) {
    if (std::ranges::contains(parameter.types, usual) && sketch.dice.chance(0.9)) {
      return usual;
    }
  }
  return sketch.dice.pick(parameter.types);
}

Ref drawFirstInput(Sketch& sketch, const Signature& signature) {
  const Parameter& parameter = signature.inputs[0];
  const bool isSpatial = signature.def->findAttribute("kernel_shape") != nullptr || sketch.dice.chance(0.1);
  const Ref known = sketch.pick([&](const Drawn& tensor) {
    return std::ranges::contains(parameter.types, tensor.dtype()) && (!isSpatial || tensor.rank() > 2);
  });
  if (known != nullptr && sketch.dice.chance(0.9)) {
    return known;
  }
  const TensorType type{drawType(sketch, parameter),
                        sketch.drawShape(sketch.dice.between(isSpatial ? 3 : 1, 4))};
  return sketch.input(sketch.drawValues(type, sketch.dice.pick<Range>({{}, {}, {0.1, 0.9}, {1.1, 3}})));
}

/// How a later input's shape commonly follows from the first one's.
Shape guessShape(Sketch& sketch, const Call& call) {
  Dice& dice = sketch.dice;
  Shape shape = call.inputs[0]->shape();
  if (call.signature->def->elementwise || shape.empty()) {
    return dice.chance(0.6) ? shape : drawBroadcastable(dice, shape);
  }
  if (call.signature->variadic) {
    return shape;
  }
  if (call.inputs.size() > 1 && call.inputs.back() != nullptr && dice.chance(0.7)) {
    return call.inputs.back()->shape();
  }
  const size_t channels = std::min<size_t>(1, shape.size() - 1);
  switch (dice.between(0, 8)) {
  case 0: return {};
  case 1: return {shape[0]};
  case 2: return {shape[channels]};
  case 3: return {shape.back()};
  case 4: return {shape.back(), sketch.drawSize()};
  case 5: return drawBroadcastable(dice, shape);
  case 6: shape.erase(shape.begin() + static_cast<ptrdiff_t>(channels)); return shape;
  default: return shape;
  }
}

Ref drawLaterInput(Sketch& sketch, const Call& call, DType dtype) {
  const TensorType type{dtype, guessShape(sketch, call)};
  if (const Ref known = sketch.pick([&](const Drawn& tensor) { return tensor.type() == type; });
      known != nullptr && sketch.dice.chance(0.6)) {
    return known;
  }
  // Integers beside floats are most likely indices.
  const bool indexes = !isFloat(dtype) && dtype != call.inputs[0]->dtype();
  return sketch.parameter(type, indexes ? sketch.dice.pick<Range>({{0, 1}, {-1, 1}})
                                        : sketch.dice.pick<Range>({{}, {1, 3}}));
}

void drawInputs(Sketch& sketch, Call& call, Ref first) {
  const Signature& signature = *call.signature;
  std::map<std::string_view, DType> bound;
  const size_t count = signature.inputs.size() + (signature.variadic ? sketch.dice.between(0, 3) : 0);
  for (size_t index = 0; index < count; ++index) {
    const Parameter& parameter = signature.inputs[std::min(index, signature.inputs.size() - 1)];
    if (parameter.types.empty() || (parameter.optional && sketch.dice.chance(0.5))) {
      call.inputs.push_back(nullptr);
    } else if (parameter.attribute != nullptr) {
      drawAttribute(sketch, *parameter.attribute, call);
    } else if (call.inputs.empty() || call.inputs[0] == nullptr) {
      call.inputs.push_back(first != nullptr ? first : drawFirstInput(sketch, signature));
      bound[parameter.typeVariable] = call.inputs.back()->dtype();
    } else {
      const DType dtype =
          bound.try_emplace(parameter.typeVariable, drawType(sketch, parameter)).first->second;
      call.inputs.push_back(drawLaterInput(sketch, call, dtype));
    }
  }
}

} // namespace

Shape drawBroadcastable(Dice& dice, const Shape& shape) {
  Shape smaller(shape.begin() + dice.between(0, std::ssize(shape)), shape.end());
  for (int64_t& size : smaller) {
    size = dice.chance(0.3) ? 1 : size;
  }
  return smaller;
}

Ref tryAnyCall(Sketch& sketch, const Signature& signature, Ref first) {
  Dice& dice = sketch.dice;
  for (int attempt = 0; attempt < attemptsPerCall; ++attempt) {
    Call call{.signature = &signature, .outputs = std::max<size_t>(signature.outputs.least, 1)};
    drawInputs(sketch, call, first);
    for (const AttributeDef* attribute : signature.attributes) {
      if (std::ranges::contains(signature.requiredAttributes, attribute->name) || dice.chance(0.4)) {
        drawAttribute(sketch, *attribute, call);
      }
    }
    if (call.outputs < signature.outputs.most && dice.chance(0.3)) {
      ++call.outputs;
    }
    if (const Ref result = sketch.tryAdd(std::move(call))) {
      return result;
    }
  }
  return nullptr;
}

} // namespace graphspec::runner::fuzz
