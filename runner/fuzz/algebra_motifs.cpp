#include "runner/fuzz/any_op.hpp"
#include "runner/fuzz/motifs.hpp"

#include <numbers>

namespace graphspec::runner::fuzz {
namespace {

void neutralOperand(Pen& pen) {
  const Ref x = pen.start(0, 4);
  const Shape shape = pen.dice.chance(0.6) ? Shape() : drawBroadcastable(pen.dice, x->shape());
  const auto type = pen.dice.pick<std::string_view>({"Add", "Sub", "Mul", "Div", "Pow"});
  const double usual = type == "Add" || type == "Sub" ? 0 : 1;
  const double value = pen.dice.chance(0.8) ? usual : pen.dice.pick({-0.0, 0.0, 1.0, -1.0, 2.0});
  pen.perhapsActivation(
      pen.commuted(type, x, pen.sketch.constant(Array::filled({x->dtype(), shape}, value))));
}

void reciprocalProduct(Pen& pen) {
  const Ref x = pen.start(0, 4);
  const Ref divisor = pen.parameter(drawBroadcastable(pen.dice, x->shape()), x, positive);
  pen.perhapsActivation(pen.commuted("Mul", pen("Div", {pen.scalar(1, x), divisor}), x));
}

void castChain(Pen& pen) {
  const Ref x = pen.start(0, 4);
  Ref last = x;
  for (int64_t count = pen.dice.between(1, 3); count > 0; --count) {
    last = pen.any("Cast", last);
  }
  pen("Cast", {last}, {{"to", int64_t{std::to_underlying(x->dtype())}}});
}

void clipChain(Pen& pen) {
  Ref x = pen.start(0, 4);
  for (int64_t count = pen.dice.between(2, 3); count > 0; --count) {
    const Ref low = pen.scalar(pen.dice.pick({-1.0, 0.0, 0.5}), x);
    const Ref high = pen.scalar(pen.dice.pick({-0.25, 0.75, 1.0, 6.0}), x);
    switch (pen.dice.between(0, 4)) {
    case 0: x = pen("Relu", {x}); break;
    case 1: x = pen.commuted("Max", x, low); break;
    case 2: x = pen.commuted("Min", x, high); break;
    default:
      x = pen("Clip", {x, pen.dice.chance(0.8) ? low : nullptr, pen.dice.chance(0.8) ? high : nullptr});
    }
  }
}

void selection(Pen& pen) {
  const Ref x = pen.start(0, 4);
  Ref condition = x->learns || pen.dice.chance(0.3)
                      ? pen.sketch.parameter({DType::Bool, drawBroadcastable(pen.dice, x->shape())})
                      : pen.anyOf({"Less", "Greater"}, x);
  condition = pen.dice.chance(0.6) ? pen("Not", {condition}) : condition;
  pen("Where", {condition, x, pen.parameter(drawBroadcastable(pen.dice, x->shape()), x)});
}

void elementwiseChain(Pen& pen) {
  Ref x = pen.start(0, 4);
  for (int64_t count = pen.dice.between(1, 4); count > 0; --count) {
    x = pen.anyOf({"Add", "Add", "Sub", "Mul", "Mul", "Neg", "Tanh", "Sigmoid", "Relu", "Sin", "Abs", "Sum"},
                  x);
  }
}

void expressionOfWeights(Pen& pen) {
  const Ref x = pen.start(1, 4);
  const Ref folded =
      pen.anyOf({"Neg", "Tanh", "Mul", "Add", "Identity", "Softmax"}, pen.parameter(x->shape(), x));
  pen.commuted(pen.dice.pick<std::string_view>({"Add", "Mul"}), x, folded);
}

void writtenOutGelu(Pen& pen) {
  const Ref start = pen.start(1, 4);
  const Ref x = pen.dice.chance(0.3) ? pen("Add", {start, pen.parameter({sizeOf(start, -1)}, start)}) : start;
  const auto times = [&](Ref value, double factor) {
    return pen.commuted("Mul", value, pen.scalar(factor, x));
  };
  Ref curve = nullptr;
  if (pen.dice.chance(0.5)) {
    curve = pen("Erf", {pen.dice.chance(0.7) ? pen("Div", {x, pen.scalar(std::numbers::sqrt2, x)})
                                             : times(x, 1 / std::numbers::sqrt2)});
  } else {
    const Ref cube =
        pen.dice.chance(0.6) ? pen("Pow", {x, pen.scalar(3, x)}) : pen("Mul", {pen("Mul", {x, x}), x});
    const Ref sum = pen.commuted("Add", x, times(cube, 0.044715));
    curve = pen("Tanh", {times(sum, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  }
  const Ref gate = pen.commuted("Add", curve, pen.scalar(1, x));
  pen.dice.chance(0.5) ? pen.commuted("Mul", times(x, 0.5), gate) : times(pen.commuted("Mul", x, gate), 0.5);
}

void selfGate(Pen& pen) {
  const Ref x = pen.start(1, 4);
  const Ref scaled = pen.dice.chance(0.5) ? pen.commuted("Mul", x, pen.scalar(1.702, x)) : x;
  pen.commuted("Mul", x, pen.anyOf({"Sigmoid", "Sigmoid", "HardSigmoid"}, scaled));
}

void writtenOutNorm(Pen& pen) {
  const Ref x = pen.start(1, 4);
  const int64_t depth = pen.dice.chance(0.7) ? 1 : pen.dice.between(1, x->rank());
  Ints axes(static_cast<size_t>(depth));
  std::ranges::iota(axes, pen.dice.chance(0.7) ? -depth : x->rank() - depth);
  const auto mean = [&](Ref value) { return pen("ReduceMean", {value}, {{"axes", axes}}); };
  const Ref v = pen.dice.chance(0.6) ? pen("Sub", {x, mean(x)}) : x;
  const Ref variance = mean(pen.dice.chance(0.7) ? pen("Pow", {v, pen.scalar(2, x)}) : pen("Mul", {v, v}));
  const Ref root =
      pen("Sqrt", {pen.commuted("Add", variance, pen.scalar(pen.dice.pick({1e-5, 0.01, 0.25}), x))});
  Ref y = pen.dice.chance(0.7) ? pen("Div", {v, root}) : pen.commuted("Mul", v, pen("Reciprocal", {root}));
  for (const std::string_view affine : {"Mul", "Add"}) {
    y = pen.dice.chance(0.8)
            ? pen.commuted(affine, y, pen.parameter({x->shape().end() - depth, x->shape().end()}, x))
            : y;
  }
}

void normOfSum(Pen& pen) {
  Ref x = pen.start(2, 4);
  for (int64_t count = pen.dice.between(0, 2); count > 0; --count) {
    x = pen.any("Add", x);
  }
  const Shape last{sizeOf(x, -1)};
  switch (pen.dice.between(0, 3)) {
  case 0: pen.anyOf({"Softmax", "LogSoftmax"}, x); break;
  case 1: pen("RMSNormalization", {x, pen.parameter(last, x)}); break;
  default:
    pen("LayerNormalization",
        {x, pen.parameter(last, x), pen.dice.chance(0.7) ? pen.parameter(last, x) : nullptr});
  }
}

void quantizedStretch(Pen& pen) {
  const Ref x = throughIntegers(pen, pen.start(1, 4));
  throughIntegers(pen, pen.anyOf({"Identity", "Relu", "Clip", "Add", "Mul", "Transpose", "Reshape", "Sigmoid",
                                  "Softmax", "Concat", "LeakyRelu", "MaxPool", "AveragePool"},
                                 x));
}

} // namespace

Ref throughIntegers(Pen& pen, Ref input) {
  const Ref scale = pen.scalar(pen.dice.pick({0.0213, 0.0371, 0.0937}), input);
  const bool isSigned = pen.dice.chance(0.4);
  const double zero = pen.dice.pick({0, 100, 128, 128}) - (isSigned ? 128 : 0);
  const Ref zeroPoint = pen.sketch.constant(Array::filled({isSigned ? DType::Int8 : DType::UInt8}, zero));
  return pen("DequantizeLinear", {pen("QuantizeLinear", {input, scale, zeroPoint}), scale, zeroPoint});
}

std::vector<Motif> algebraMotifs() {
  return {{neutralOperand, 4}, {reciprocalProduct},   {castChain, 2},           {clipChain, 2},
          {selection},         {elementwiseChain, 8}, {expressionOfWeights, 3}, {writtenOutGelu, 2},
          {selfGate},          {writtenOutNorm, 3},   {normOfSum, 2},           {quantizedStretch}};
}

} // namespace graphspec::runner::fuzz
