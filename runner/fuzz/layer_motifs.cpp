#include "runner/fuzz/any_op.hpp"
#include "runner/fuzz/motifs.hpp"

#include <cmath>

namespace graphspec::runner::fuzz {
namespace {

/// Weights that keep a sum of that many products moderate.
Range fanIn(int64_t terms) {
  const double bound = std::min(1.0, 2 / std::sqrt(static_cast<double>(terms + 1)));
  return {-bound, bound};
}

/// Each attribute that the opset has, by chance.
Ref withDrawn(Pen& pen, Call call, std::initializer_list<std::string_view> names, double chance = 0.35) {
  for (const AttributeDef* attribute : call.signature->attributes) {
    if (std::ranges::contains(names, attribute->name) && pen.dice.chance(chance)) {
      drawAttribute(pen.sketch, *attribute, call);
    }
  }
  return pen.add(std::move(call));
}

Ref perhapsPadded(Pen& pen, Ref image) {
  if (pen.dice.chance(0.6)) {
    return image;
  }
  Ints pads = pen.dice.several(2 * image->shape().size(), 0, 1);
  pads[0] = pads[1] = pads[image->rank()] = pads[image->rank() + 1] = 0;
  Attributes attributes{{"pads", pads}};
  if (pen.dice.chance(0.3)) {
    attributes.set("constant_value", Array::filled({image->dtype()}, pen.dice.pick({0.0, 0.0, 1.5})));
  }
  return withDrawn(pen, {&pen.signature("Pad"), {image}, attributes}, {"mode"}, 0.15);
}

Shape drawWindow(Pen& pen, Ref image) {
  Shape window;
  for (int64_t axis = 2; axis < image->rank(); ++axis) {
    window.push_back(std::min(pen.dice.pick<int64_t>({1, 2, 3, 3}), sizeOf(image, axis)));
  }
  return window;
}

Ref slide(Pen& pen, Call call) {
  if (pen.dice.chance(0.1)) {
    call.attributes.set("auto_pad", pen.dice.pick<std::string>({"SAME_UPPER", "SAME_LOWER", "VALID"}));
    return withDrawn(pen, std::move(call), {"strides"});
  }
  return withDrawn(pen, std::move(call), {"pads", "strides", "dilations", "ceil_mode", "count_include_pad"});
}

Ref batchNormalized(Pen& pen, Ref x) {
  const Shape channels{sizeOf(x, 1)};
  return withDrawn(pen,
                   {&pen.signature("BatchNormalization"),
                    {x, pen.parameter(channels, x), pen.parameter(channels, x),
                     pen.sketch.constant(pen.sketch.drawValues({x->dtype(), channels})),
                     pen.sketch.constant(pen.sketch.drawValues({x->dtype(), channels}, positive))}},
                   {"epsilon"});
}

/// What engines like to fold into the layer before.
void epilogue(Pen& pen, Ref x) {
  for (int64_t count = pen.dice.between(0, 2); count > 0; --count) {
    Shape perChannel(std::max<int64_t>(x->rank() - 1, 1), 1);
    perChannel[0] = sizeOf(x, std::min<int64_t>(x->rank() - 1, 1));
    switch (pen.dice.between(0, 4)) {
    case 0: x = pen.commuted("Add", x, pen.parameter(perChannel, x)); break;
    case 1: x = pen.commuted("Mul", x, pen.parameter(perChannel, x)); break;
    case 2: x = pen.anyOf({"Add", "Add", "Sum", "Mul"}, x); break;
    default: x = batchNormalized(pen, x);
    }
  }
  pen.perhapsActivation(x);
}

void convolution(Pen& pen) {
  const Ref x = perhapsPadded(pen, pen.start(pen.dice.chance(0.8) ? 4 : 3, 5));
  const bool transposed = pen.dice.chance(0.15);
  const int64_t channels = sizeOf(x, 1);
  const int64_t groups = pen.dice.chance(0.7) ? 1 : pen.dice.chance(0.5) ? channels : std::gcd(channels, 2);
  const int64_t features = groups * (groups == 1 ? pen.sketch.drawSize() : pen.dice.between(1, 2));
  Shape filter = drawWindow(pen, x);
  const Range range = fanIn(channels * elementCount(filter));
  const int64_t perGroup = (transposed ? features : channels) / std::max<int64_t>(groups, 1);
  filter.insert(filter.begin(), {transposed ? channels : features, perGroup});
  Call call{
      &pen.signature(transposed ? "ConvTranspose" : "Conv"),
      {x, pen.parameter(filter, x, range), pen.dice.chance(0.6) ? pen.parameter({features}, x) : nullptr}};
  if (groups != 1) {
    call.attributes.set("group", groups);
  }
  epilogue(pen, slide(pen, std::move(call)));
}

void pooling(Pen& pen) {
  const Ref x = perhapsPadded(pen, pen.start(3, 4));
  const auto type =
      pen.dice.pick<std::string_view>({"MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool"});
  slide(pen, {&pen.signature(type), {x}, {{"kernel_shape", drawWindow(pen, x)}}});
}

Ref lastAxesSwapped(Pen& pen, Ref x) {
  Ints order(x->shape().size());
  std::ranges::iota(order, 0);
  std::reverse(order.end() - std::min<int64_t>(x->rank(), 2), order.end());
  return pen("Transpose", {x}, {{"perm", pen.dice.chance(0.8) ? order : pen.dice.permutation(order.size())}});
}

Ref perhapsScaled(Pen& pen, Ref x) {
  return pen.dice.chance(0.8)
             ? x
             : pen(pen.dice.chance(0.5) ? "Mul" : "Div", {x, pen.scalar(pen.dice.pick({0.5, 3.0}), x)});
}

void matrixProduct(Pen& pen) {
  const Ref start = pen.start(1, 4);
  const Ref x = perhapsScaled(pen, pen.dice.chance(0.2) ? lastAxesSwapped(pen, start) : start);
  const int64_t depth = sizeOf(x, -1);
  Shape shape = pen.dice.chance(0.7) || x->rank() < 3
                    ? Shape()
                    : drawBroadcastable(pen.dice, {x->shape().begin(), x->shape().end() - 2});
  const int64_t columns = pen.dice.chance(0.4) ? depth : pen.sketch.drawSize();
  const bool transposed = pen.dice.chance(0.2);
  shape.insert(shape.end(), {transposed ? columns : depth, transposed ? depth : columns});
  const Ref w = pen.parameter(pen.dice.chance(0.05) ? Shape{depth} : shape, x, fanIn(depth));
  const Ref product = perhapsScaled(pen, pen("MatMul", {x, transposed ? lastAxesSwapped(pen, w) : w}));
  epilogue(pen, pen.dice.chance(0.5) ? pen.commuted("Add", product, pen.parameter({sizeOf(product, -1)}, x))
                                     : product);
}

void generalProduct(Pen& pen) {
  const Ref start = pen.start(2, 2);
  const Ref x = pen.dice.chance(0.3) ? lastAxesSwapped(pen, start) : start;
  const Ints transposes = pen.dice.several(2, 0, 1);
  const int64_t depth = sizeOf(x, 1 - transposes[0]);
  const Shape result{sizeOf(x, transposes[0]), pen.sketch.drawSize()};
  const Ref w =
      pen.parameter(transposes[1] == 1 ? Shape{result[1], depth} : Shape{depth, result[1]}, x, fanIn(depth));
  const Ref y = withDrawn(
      pen,
      {&pen.signature("Gemm"),
       {x, w, pen.dice.chance(0.6) ? pen.parameter(drawBroadcastable(pen.dice, result), x) : nullptr},
       {{"transA", transposes[0]}, {"transB", transposes[1]}}},
      {"alpha", "beta"});
  epilogue(pen, pen.dice.chance(0.2) ? lastAxesSwapped(pen, y) : y);
}

void attention(Pen& pen) {
  const Ref x = pen.start(2, 3);
  const int64_t width = sizeOf(x, -1);
  const auto projected = [&] { return pen("MatMul", {x, pen.parameter({width, width}, x, fanIn(width))}); };
  const Ref scores = perhapsScaled(pen, pen("MatMul", {projected(), lastAxesSwapped(pen, projected())}));
  const Ref masked = pen.dice.chance(0.5) ? pen.any("Add", scores) : scores;
  pen("MatMul", {pen("Softmax", {masked}, {{"axis", -1}}), projected()});
}

void contraction(Pen& pen) {
  const Ref x = pen.start(3, 3);
  const auto result = pen.dice.pick<std::string>({"bik", "kib", "bk", "ik", "bijk", "bj"});
  pen("Einsum", {x, pen.parameter({sizeOf(x, 2), pen.sketch.drawSize()}, x, fanIn(sizeOf(x, 2)))},
      {{"equation", "bij,jk->" + result}});
}

void recurrence(Pen& pen) {
  const Ref x = pen.start(3, 3);
  const auto type = pen.dice.pick<std::string_view>({"RNN", "GRU", "LSTM"});
  const int64_t gates = type == "RNN" ? 1 : type == "GRU" ? 3 : 4;
  const auto direction = pen.dice.pick<std::string>({"forward", "reverse", "bidirectional"});
  const int64_t ways = direction == "bidirectional" ? 2 : 1;
  const int64_t hidden = pen.sketch.drawSize();
  const auto weights = [&](int64_t width) {
    return pen.parameter({ways, gates * hidden, width}, x, fanIn(width));
  };
  withDrawn(pen,
            {&pen.signature(type),
             {x, weights(sizeOf(x, 2)), weights(hidden),
              pen.dice.chance(0.6) ? pen.parameter({ways, 2 * gates * hidden}, x) : nullptr, nullptr,
              pen.dice.chance(0.4) ? pen.parameter({ways, sizeOf(x, 1), hidden}, x) : nullptr},
             {{"hidden_size", hidden}, {"direction", direction}},
             static_cast<size_t>(pen.dice.between(1, 2))},
            {"linear_before_reset"});
}

void resampling(Pen& pen) {
  const Ref x = pen.start(4, 4);
  if (pen.dice.chance(0.3)) {
    const Ref grid = pen.parameter({sizeOf(x, 0), 2, 3, 2}, x, {-1.2, 1.2});
    withDrawn(pen, {&pen.signature("GridSample"), {x, grid}}, {"padding_mode", "align_corners"});
    return;
  }
  Call call{&pen.signature("Resize"), {x}};
  if (pen.dice.chance(0.5)) {
    call.attributes.set("scales", Reals{1, 1, pen.dice.pick({1.0, 2.0}), pen.dice.pick({0.5, 1.0, 2.0})});
  } else {
    call.attributes.set("sizes",
                        Ints{sizeOf(x, 0), sizeOf(x, 1), pen.sketch.drawSize(), pen.sketch.drawSize()});
  }
  // Which neighbour is nearest can hang on the rounding of a coordinate, unless it is exact.
  call.attributes.set("mode", call.attributes.has("scales") && pen.dice.chance(0.5) ? "nearest" : "linear");
  withDrawn(pen, std::move(call), {"coordinate_transformation_mode"});
}

void quantizedLayer(Pen& pen) {
  const bool slides = pen.dice.chance(0.5);
  const Ref x = throughIntegers(pen, slides ? pen.start(4, 4) : pen.start(2, 3));
  const int64_t features = pen.sketch.drawSize();
  const Shape shape = slides ? Shape{features, sizeOf(x, 1), 1, 1} : Shape{sizeOf(x, -1), features};
  const Ref w =
      pen("DequantizeLinear", {pen.sketch.constant(pen.sketch.drawValues({DType::Int8, shape}, {-60, 60})),
                               pen.scalar(0.0073, x), pen.sketch.constant(Array::zeros({DType::Int8}))});
  throughIntegers(pen, pen.perhapsActivation(pen(slides ? "Conv" : "MatMul", {x, w})));
}

} // namespace

std::vector<Motif> layerMotifs() {
  return {{convolution, 7}, {pooling, 3}, {matrixProduct, 7}, {generalProduct, 3}, {attention},
          {contraction},    {recurrence}, {resampling},       {quantizedLayer}};
}

} // namespace graphspec::runner::fuzz
