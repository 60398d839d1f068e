// Views that take tensors apart and join them.

#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/view.hpp"

#include <numeric>

namespace graphspec::ops {
namespace {

/// The elements that a Slice takes along one axis.
struct Stretch {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};

Stretch clampStretch(int64_t start, int64_t end, int64_t step, int64_t size) {
  if (step == 0) {
    fail("a step cannot be 0");
  }
  if (size == 0) {
    return {};
  }
  const bool forward = step > 0;
  const int64_t last = forward ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, forward ? 0 : -1, last);
  step = std::clamp(step, -size, size);
  const int64_t distance = forward ? end - start : start - end;
  const int64_t count = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
  return {.start = start, .count = count, .step = count > 1 ? step : 1};
}

/// One for each axis of the input.
std::vector<Stretch> stretchesOf(const OpContext& op) {
  const Shape& shape = op.inputShape(0);
  const Ints& starts = op.attributes().ints("starts");
  const Ints& ends = op.attributes().ints("ends");

  const Ints axes = op.attributes().intsOr("axes", axisRange(0, starts.size()));
  const Ints steps = op.attributes().intsOr("steps", Ints(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    fail("starts {}, ends {}, axes {} and steps {} must have one length", toString(starts), toString(ends),
         toString(axes), toString(steps));
  }
  std::vector<Stretch> stretches;
  for (const int64_t size : shape) {
    stretches.push_back({.count = size});
  }
  for (size_t k = 0; const size_t axis : resolveAxes(axes, shape.size())) {
    stretches[axis] = clampStretch(starts[k], ends[k], steps[k], shape[axis]);
    ++k;
  }
  return stretches;
}

Layout slicedLayout(const OpContext& op) {
  Layout layout = Layout::dense(op.inputShape(0));
  for (size_t axis = 0; const Stretch& stretch : stretchesOf(op)) {
    layout = layout.sliced(axis++, stretch.start, stretch.count, stretch.step);
  }
  return layout;
}

/// Follows each element along `axis` with `step - 1` zeros.
TensorId spreadOut(Builder& builder, TensorId input, size_t axis, int64_t step) {
  Shape shape = builder.shapeOf(input);
  Shape split = shape;
  split.insert(split.begin() + static_cast<ptrdiff_t>(axis) + 1, 1);
  shape[axis] *= step;
  return builder.reshape(padAxis(builder, builder.reshape(input, split), axis + 1, 0, step - 1), shape);
}

void sliceGradient(GradientBuilder& g) {
  const Shape& shape = g.inputShape(0);
  TensorId gradient = g.outputGradient();
  Ints pads(2 * shape.size());
  for (size_t axis = 0; auto [start, count, step] : stretchesOf(g)) {
    if (step < 0) {
      gradient = sliceAxis(g, gradient, axis, count - 1, count, -1);
      start += (count - 1) * step;
    }
    if (std::abs(step) > 1) {
      gradient = spreadOut(g, gradient, axis, std::abs(step));
    }
    pads[axis] = start;
    pads[shape.size() + axis] = shape[axis] - start - g.shapeOf(gradient)[axis];
    ++axis;
  }
  g.set(0, g.add("Pad", {gradient}, {{"pads", pads}}));
}

std::vector<TensorType> inferConcat(const OpContext& op) {
  requireSameTypes(op, Types::All);
  const size_t axis = axisOf(op);
  TensorType joined = op.inputType(0);
  for (size_t input = 1; input < op.inputCount(); ++input) {
    const Shape& part = op.inputShape(input);
    requireRank(op, input, joined.rank(), joined.rank());
    Shape expected = joined.shape;
    expected[axis] = part[axis];
    requireShape(op, input, expected);
    joined.shape[axis] += part[axis];
    checkLimits(joined);
  }
  return {joined};
}

/// Where each of `parts` lies in the tensor that joins them along the op's axis.
std::vector<Layout> partLayouts(const OpContext& op, const Shape& whole, const std::vector<TensorId>& parts) {
  const size_t axis = axisOf(op);
  const Layout dense = Layout::dense(whole);
  std::vector<Layout> layouts;
  for (int64_t start = 0; const TensorId part : parts) {
    const int64_t size = op.graph()[part].type.shape[axis];
    layouts.push_back(dense.sliced(axis, start, size));
    start += size;
  }
  return layouts;
}

std::vector<Transfer> concatTransfers(const OpContext& op) {
  std::vector<Transfer> blocks;
  for (const Layout& part : partLayouts(op, op.outputShape(), op.op().inputs)) {
    blocks.push_back({.input = blocks.size(), .from = Layout::dense(part.shape), .to = part});
  }
  return blocks;
}

void concatGradient(GradientBuilder& g) {
  const size_t axis = axisOf(g);
  int64_t start = 0;
  for (size_t input = 0; input < g.inputCount(); ++input) {
    const int64_t size = g.inputShape(input)[axis];
    if (g.needs(input)) {
      g.set(input, sliceAxis(g, g.outputGradient(), axis, start, size));
    }
    start += size;
  }
}

/// Before opset 18, a Split with no sizes makes equal parts, one for each output.
void splitFromOnnx(OnnxNode& node) {
  if (node.opset >= 18 || node.attributes.has("split") || node.outputCount == 0) {
    return;
  }
  const Shape& shape = node.builder.shapeOf(node.inputs[0]);
  const int64_t axis = node.attributes.has("axis") ? node.attributes.integer("axis") : 0;
  const int64_t size = shape[resolveAxis(axis, shape.size())];
  const auto parts = static_cast<int64_t>(node.outputCount);
  if (size % parts != 0) {
    fail("cannot split {} elements into {} equal parts", size, parts);
  }
  node.attributes.set("split", Ints(node.outputCount, size / parts));
}

Ints splitSizes(const OpContext& op, int64_t size) {
  const Attributes& attributes = op.attributes();
  if (attributes.has("split") == attributes.has("num_outputs")) {
    fail("needs either the input 'split' or the attribute 'num_outputs'");
  }
  if (attributes.has("split")) {
    return attributes.ints("split");
  }
  const int64_t parts = attributes.integer("num_outputs");
  if (std::cmp_not_equal(parts, op.outputCount())) {
    fail("attribute 'num_outputs' is {}, but there are {} outputs", parts, op.outputCount());
  }
  Ints sizes(op.outputCount(), (size + parts - 1) / parts);
  sizes.back() = size - sizes[0] * (parts - 1);
  return sizes;
}

std::vector<TensorType> inferSplit(const OpContext& op) {
  const size_t axis = axisOf(op);
  const int64_t size = op.inputShape(0)[axis];
  const Ints sizes = splitSizes(op, size);
  const bool inRange = std::ranges::all_of(sizes, [&](int64_t part) { return part >= 0 && part <= size; });
  if (sizes.size() != op.outputCount() || !inRange || std::reduce(sizes.begin(), sizes.end()) != size) {
    fail("cannot split {} elements into {} outputs of sizes {}", size, op.outputCount(), toString(sizes));
  }
  std::vector<TensorType> types(sizes.size(), op.inputType(0));
  for (size_t output = 0; output < types.size(); ++output) {
    types[output].shape[axis] = sizes[output];
  }
  return types;
}

std::vector<Transfer> splitTransfers(const OpContext& op) {
  std::vector<Transfer> blocks;
  for (const Layout& part : partLayouts(op, op.inputShape(0), op.op().outputs)) {
    blocks.push_back({.output = blocks.size(), .from = part, .to = Layout::dense(part.shape)});
  }
  return blocks;
}

void splitGradient(GradientBuilder& g) {
  const Array zero = Array::zeros({.dtype = g.outputType().dtype, .shape = {1}});
  std::vector<TensorId> parts;
  for (size_t output = 0; output < g.outputCount(); ++output) {
    const TensorId gradient = g.outputGradient(output);
    parts.push_back(gradient != TensorId::None
                        ? gradient
                        : g.add("ConstantOfShape", {}, {{"shape", g.outputShape(output)}, {"value", zero}}));
  }
  g.set(0, g.add("Concat", std::move(parts), {{"axis", g.attributes().integer("axis")}}));
}

} // namespace

void addSliceOps(OpRegistry& registry) {
  registry.add({.name = "Slice",
                .attributes = {operand(1, attribute("starts", AttributeKind::Ints)),
                               operand(2, attribute("ends", AttributeKind::Ints)),
                               operand(3, attribute("axes", AttributeKind::Ints)),
                               operand(4, attribute("steps", AttributeKind::Ints))},
                .infer = [](const OpContext& op) { return withShape(op, slicedLayout(op).shape); },
                .kernel = viewKernel,
                .transfers = [](const OpContext& op) { return wholeOutput(slicedLayout(op)); },
                .gradient = sliceGradient});
  registry.add({.name = "Concat",
                .inputs = {1, Arity::many},
                .attributes = {attribute("axis", AttributeKind::Int)},
                .fromOnnx =
                    [](OnnxNode& node) {
                      if (node.opset < 4 && !node.attributes.has("axis")) {
                        node.attributes.set("axis", 1);
                      }
                    },
                .infer = inferConcat,
                .kernel = viewKernel,
                .transfers = concatTransfers,
                .gradient = concatGradient});
  registry.add({.name = "Split",
                .outputs = {1, Arity::many},
                .attributes = {attribute("axis", 0), operand(1, attribute("split", AttributeKind::Ints)),
                               attribute("num_outputs", AttributeKind::Int)},
                .fromOnnx = splitFromOnnx,
                .infer = inferSplit,
                .kernel = viewKernel,
                .transfers = splitTransfers,
                .gradient = splitGradient});
}

} // namespace graphspec::ops
