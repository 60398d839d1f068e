// Pad. Negative pads crop the input first, and the mode then extends what is left.

#include "engine/ops/families.hpp"
#include "engine/ops/view.hpp"

namespace graphspec::ops {
namespace {

enum class Mode : uint8_t { Constant, Edge, Reflect, Wrap };

/// Each padded axis multiplies the blocks that a mode other than constant copies.
constexpr size_t maxPadBlocks = 100'000;

Mode modeOf(const OpContext& op) {
  return static_cast<Mode>(choice(op, "mode", {"constant", "edge", "reflect", "wrap"}));
}

/// One axis of a Pad. `kept` input elements from `first` on lie at `position` in the output.
struct PaddedAxis {
  int64_t first;
  int64_t kept;
  int64_t position;
  int64_t outputSize;
};

PaddedAxis paddedAxis(const OpContext& op, size_t axis) {
  const Shape& shape = op.inputShape(0);
  const int64_t before = op.attributes().ints("pads")[axis];
  const int64_t after = op.attributes().ints("pads")[shape.size() + axis];
  const int64_t first = std::max<int64_t>(-before, 0);
  return {.first = first,
          .kept = std::max<int64_t>(shape[axis] - first + std::min<int64_t>(after, 0), 0),
          .position = std::max<int64_t>(before, 0),
          .outputSize = shape[axis] + before + after};
}

/// Along one axis, `count` input elements go to the output `repeats` times, `period` apart.
struct Run {
  int64_t from;
  int64_t to;
  int64_t count;
  /// 1, or -1 to read the input backwards.
  int64_t step = 1;
  int64_t repeats = 1;
  int64_t period = 1;
};

/// Adds the runs that fill the output from `begin` to `end`, on one side of the kept elements.
/// They are few, however wide the padding.
void addPadding(std::vector<Run>& runs, Mode mode, const PaddedAxis& axis, int64_t begin, int64_t end) {
  if (begin == end) {
    return;
  }
  if (mode == Mode::Edge || axis.kept == 1) {
    const int64_t edge = begin < axis.position ? axis.first : axis.first + axis.kept - 1;
    runs.push_back({.from = edge, .to = begin, .count = 1, .repeats = end - begin});
    return;
  }
  const int64_t period = mode == Mode::Wrap ? axis.kept : 2 * (axis.kept - 1);
  const auto cover = [&](int64_t start, int64_t stop, int64_t repeats) {
    for (int64_t to = start; to < stop && repeats > 0; to += runs.back().count) {
      const int64_t phase = ((to - axis.position) % period + period) % period;
      const bool forward = mode == Mode::Wrap || phase < axis.kept - 1;
      runs.push_back({.from = axis.first + (forward ? phase : period - phase),
                      .to = to,
                      .count = std::min((forward ? axis.kept : period + 1) - phase, stop - to),
                      .step = forward ? 1 : -1,
                      .repeats = repeats,
                      .period = period});
    }
  };
  const int64_t periods = (end - begin) / period;
  cover(begin, begin + period, periods);
  cover(begin + periods * period, end, 1);
}

std::vector<Run> runsOf(const OpContext& op, size_t index) {
  const PaddedAxis axis = paddedAxis(op, index);
  if (axis.kept == 0) {
    return {};
  }
  std::vector<Run> runs{{.from = axis.first, .to = axis.position, .count = axis.kept}};
  if (const Mode mode = modeOf(op); mode != Mode::Constant) {
    addPadding(runs, mode, axis, 0, axis.position);
    addPadding(runs, mode, axis, axis.position + axis.kept, axis.outputSize);
  }
  return runs;
}

void addAxis(Transfer& block, int64_t size, int64_t fromStride, int64_t toStride) {
  block.from.shape.push_back(size);
  block.from.strides.push_back(fromStride);
  block.to.shape.push_back(size);
  block.to.strides.push_back(toStride);
}

/// One block for each way of taking a run from every axis.
std::vector<Transfer> padTransfers(const OpContext& op) {
  const Ints from = Layout::dense(op.inputShape(0)).strides;
  const Ints to = Layout::dense(op.outputShape()).strides;
  std::vector<Transfer> blocks(1);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    std::vector<Transfer> extended;
    for (const Run& run : runsOf(op, axis)) {
      for (Transfer block : blocks) {
        block.from.offset += run.from * from[axis];
        block.to.offset += run.to * to[axis];
        if (run.repeats > 1) {
          addAxis(block, run.repeats, 0, run.period * to[axis]);
        }
        addAxis(block, run.count, run.step * from[axis], to[axis]);
        extended.push_back(std::move(block));
      }
    }
    blocks = std::move(extended);
  }
  return blocks;
}

void padKernel(const KernelContext& call) {
  const Array& output = call.output();
  if (modeOf(call) == Mode::Constant) {
    fill(output, call.attributes().has("constant_value") ? call.attributes().tensor("constant_value")
                                                         : Array::zeros({.dtype = output.dtype()}));
  }
  viewKernel(call);
}

void padFromOnnx(OnnxNode& node) {
  Attributes& attributes = node.attributes;

  const TensorType& input = node.builder.typeOf(node.inputs[0]);
  if (node.opset < 2) {
    attributes.set("pads", attributes.ints("paddings"));
    attributes.erase("paddings");
  }
  if (node.opset < 11 && attributes.has("value")) {
    attributes.set("constant_value", Array::filled({.dtype = input.dtype}, attributes.real("value")));
    attributes.erase("value");
  }
  if (attributes.has("axes")) {
    const std::vector<size_t> axes = resolveAxes(attributes.ints("axes"), input.rank());
    const Ints& given = attributes.ints("pads");
    if (given.size() != 2 * axes.size()) {
      fail("pads {} must have two values for each of {} axes", toString(given), axes.size());
    }
    Ints pads(2 * input.rank());
    for (size_t k = 0; k < axes.size(); ++k) {
      pads[axes[k]] = given[k];
      pads[input.rank() + axes[k]] = given[axes.size() + k];
    }
    attributes.set("pads", std::move(pads));
    attributes.erase("axes");
  }
}

std::vector<TensorType> inferPad(const OpContext& op) {
  const TensorType& input = op.inputType(0);
  const Ints& pads = op.attributes().ints("pads");
  if (pads.size() != 2 * input.rank()) {
    fail("pads {} must have two values for each of {} axes", toString(pads), input.rank());
  }
  if (std::ranges::any_of(pads, [](int64_t pad) { return pad < -maxTensorBytes || pad > maxTensorBytes; })) {
    fail("pads {} are past the limit of 1 TiB for a tensor", toString(pads));
  }
  if (op.attributes().has("constant_value")) {
    const TensorType& value = op.attributes().tensor("constant_value").type();
    if (value.dtype != input.dtype || value.elements() != 1) {
      fail("constant_value must be one {}, not {}", toString(input.dtype), toString(value));
    }
  }
  const Mode mode = modeOf(op);
  Shape shape;
  size_t blocks = 1;
  for (size_t index = 0; index < input.rank(); ++index) {
    const PaddedAxis axis = paddedAxis(op, index);
    if (axis.outputSize < 0) {
      fail("pads {} remove more than all of axis {} of shape {}", toString(pads), index,
           toString(input.shape));
    }
    if (mode != Mode::Constant && axis.kept == 0 && axis.outputSize > 0) {
      fail("mode '{}' has no element of axis {} to pad with", op.attributes().string("mode"), index);
    }
    blocks *= std::max<size_t>(runsOf(op, index).size(), 1);
    if (blocks > maxPadBlocks) {
      fail("pads {} cut the output into blocks past the limit of {}; pad fewer axes at once", toString(pads),
           maxPadBlocks);
    }
    shape.push_back(axis.outputSize);
  }
  return withShape(op, std::move(shape));
}

/// What one run gives to the gradient, in the input's size along `axis`.
TensorId runGradient(GradientBuilder& g, TensorId gradient, size_t axis, const Run& run) {
  int64_t start = run.to;
  if (run.repeats > 1) {
    Shape split = g.shapeOf(gradient);
    gradient = padAxis(g, gradient, axis, -run.to, run.to + run.repeats * run.period - split[axis]);
    split[axis] = run.period;
    split.insert(split.begin() + static_cast<ptrdiff_t>(axis), run.repeats);
    gradient = g.add("ReduceSum", {g.reshape(gradient, split)},
                     {{"axes", Ints{static_cast<int64_t>(axis)}}, {"keepdims", 0}});
    start = 0;
  }
  const int64_t reversed = run.step < 0 ? run.count - 1 : 0;
  const int64_t lowest = run.from - reversed;
  return padAxis(g, sliceAxis(g, gradient, axis, start + reversed, run.count, run.step), axis, lowest,
                 g.inputShape(0)[axis] - lowest - run.count);
}

void padGradient(GradientBuilder& g) {
  const size_t rank = g.inputType(0).rank();
  Ints pads = g.attributes().ints("pads");
  TensorId gradient = g.outputGradient();
  if (modeOf(g) == Mode::Constant || g.outputType().elements() == 0) {
    std::ranges::transform(pads, pads.begin(), std::negate{});
    g.set(0, g.add("Pad", {gradient}, {{"pads", pads}}));
    return;
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    if (pads[axis] != 0 || pads[rank + axis] != 0) {
      std::vector<TensorId> parts;
      for (const Run& run : runsOf(g, axis)) {
        parts.push_back(runGradient(g, gradient, axis, run));
      }
      gradient = g.add("Sum", std::move(parts));
    }
  }
  g.set(0, gradient);
}

} // namespace

void addPadOps(OpRegistry& registry) {
  registry.add(
      {.name = "Pad",
       .attributes = {attribute("mode", "constant"), operand(1, attribute("pads", AttributeKind::Ints)),
                      operand(2, attribute("constant_value", AttributeKind::Tensor)),
                      operand(3, attribute("axes", AttributeKind::Ints))},
       .rounding = Rounding::Exact,
       .fromOnnx = padFromOnnx,
       .infer = inferPad,
       .kernel = padKernel,
       .transfers = padTransfers,
       .gradient = padGradient});
}

} // namespace graphspec::ops
