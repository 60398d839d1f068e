#include "runner/fuzz/pen.hpp"

#include "runner/fuzz/any_op.hpp"

namespace graphspec::runner::fuzz {
namespace {

/// Ops that a careless matcher might take for one another.
const std::vector<std::vector<std::string_view>> lookalikes{
    {"Add", "Sub", "Mul", "Div", "Max", "Sum"},
    {"ReduceMean", "ReduceSum", "ReduceMax"},
    {"Erf", "Tanh", "Sigmoid", "Relu", "Sqrt", "Reciprocal", "Neg"},
    {"Softmax", "LogSoftmax"},
    {"MaxPool", "AveragePool", "LpPool"},
};

} // namespace

const Signature& Pen::signature(std::string_view type) const {
  const Signature* found = sketch.catalogue.find(type);
  if (found == nullptr) {
    throw DeadEnd();
  }
  return *found;
}

Ref Pen::slipOperand(Ref operand) {
  if (operand->role == Role::Result) {
    const Ref other = sketch.pick([&](const Drawn& tensor) { return tensor.type() == operand->type(); });
    return dice.chance(0.5) ? other : sketch.tryAdd({&signature("Identity"), {operand}});
  }
  Shape shape = operand->shape();
  switch (dice.between(0, 3)) {
  case 0: return sketch.input(operand->value);
  case 1: return sketch.constant(sketch.drawValues(operand->type()));
  case 2: shape.insert(shape.begin(), dice.between(1, 4), 1); break;
  default: shape.push_back(1);
  }
  return sketch.constant(operand->value.reshaped(shape));
}

void Pen::slip(Call& call) {
  const OpDef& def = *call.signature->def;
  const int64_t kind = dice.between(0, 5);
  if (kind == 0) {
    for (const std::vector<std::string_view>& kin : lookalikes) {
      call.signature = std::ranges::contains(kin, def.name) ? &signature(dice.pick(kin)) : call.signature;
    }
  } else if (kind == 1 && call.inputs.size() > 1) {
    std::swap(call.inputs[0], call.inputs[1]);
  } else if (kind < 4 && !def.attributes.empty()) {
    drawAttribute(sketch, def.attributes[dice.between(0, std::ssize(def.attributes) - 1)], call);
  } else if (!call.inputs.empty()) {
    Ref& operand = call.inputs[dice.between(0, std::ssize(call.inputs) - 1)];
    operand = operand == nullptr ? nullptr : slipOperand(operand);
  }
}

Ref Pen::add(Call call) {
  Ref result = nullptr;
  if (dice.chance(slips_)) {
    Call changed = call;
    slip(changed);
    result = sketch.tryAdd(std::move(changed));
  }
  result = result != nullptr ? result : sketch.tryAdd(std::move(call));
  if (result == nullptr) {
    throw DeadEnd();
  }
  if (dice.chance(slips_ / 4)) {
    sketch.expose(result);
  }
  return result;
}

Ref Pen::operator()(std::string_view type, std::vector<Ref> inputs, Attributes attributes, size_t outputs) {
  return add({&signature(type), std::move(inputs), std::move(attributes), outputs});
}

Ref Pen::commuted(std::string_view type, Ref one, Ref other) {
  return (*this)(type, dice.chance(0.7) ? std::vector{one, other} : std::vector{other, one});
}

Ref Pen::any(std::string_view type, Ref first) {
  const Ref result = tryAnyCall(sketch, signature(type), first);
  if (result == nullptr) {
    throw DeadEnd();
  }
  return result;
}

Ref Pen::perhapsActivation(Ref input) {
  return dice.chance(0.5) ? input
                          : anyOf({"Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "Clip",
                                   "Elu", "Softplus", "Selu"},
                                  input);
}

Ref Pen::start(int64_t leastRank, int64_t mostRank) {
  const Ref known =
      sketch.pick([](const Drawn& tensor) { return isFloat(tensor.dtype()) && tensor.value.elements() > 1; });
  if (known != nullptr && leastRank <= known->rank() && known->rank() <= mostRank) {
    return known;
  }
  const int64_t rank = dice.between(std::max<int64_t>(leastRank, 1), std::min<int64_t>(mostRank, 4));
  if (known != nullptr && dice.chance(0.6)) {
    const Shape shape = dice.shapeOf(known->value.elements(), rank);
    if (const Ref reshaped = sketch.tryAdd({&signature("Reshape"), {known}, {{"shape", shape}}})) {
      return reshaped;
    }
  }
  return sketch.input(sketch.drawValues({sketch.traits.floats, sketch.drawShape(rank)}));
}

Ref Pen::scalar(double value, Ref like) { return sketch.constant(Array::filled({like->dtype()}, value)); }

Ref Pen::parameter(Shape shape, Ref like, Range range) {
  // A square weight for a long row would make a model so slow that it seems to hang.
  constexpr int64_t maxParameterElements = 100'000;
  if (elementCount(shape) > maxParameterElements) {
    throw DeadEnd();
  }
  return sketch.parameter({like->dtype(), std::move(shape)}, range);
}

} // namespace graphspec::runner::fuzz
