// Views that repeat elements.

#include "engine/ops/families.hpp"
#include "engine/ops/view.hpp"

namespace graphspec::ops {
namespace {

/// Before opset 6, Tile repeats one axis: input 1 is the repeat count, and input 2 is the axis.
void importTile(OnnxNode& node) {
  Attributes& attributes = node.attributes;
  if (!attributes.has("axis")) {
    return;
  }
  if (node.opset >= 6) {
    fail("has 3 inputs, but takes 2 from opset 6 on");
  }
  const Ints tiles = attributes.ints("repeats");
  if (tiles.size() != 1) {
    fail("input 'tiles' is {}, but must have one element", toString(tiles));
  }
  Ints repeats(node.builder.typeOf(node.inputs[0]).rank(), 1);
  repeats[resolveAxis(attributes.integer("axis"), repeats.size())] = tiles[0];
  attributes.set("repeats", std::move(repeats));
  attributes.erase("axis");
}

std::vector<TensorType> inferTile(const OpContext& op) {
  Shape shape = op.inputShape(0);
  const Ints& repeats = op.attributes().ints("repeats");
  if (repeats.size() != shape.size() || std::ranges::any_of(repeats, [](int64_t n) { return n < 0; })) {
    fail("repeats {} must give a count for each axis of shape {}", toString(repeats), toString(shape));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = elementCount(Shape{shape[axis], repeats[axis]});
  }
  return withShape(op, std::move(shape));
}

/// A Tile is an Expand, once each repeated axis has a new axis in front of it.
struct Tiling {
  Shape once;
  Shape repeated;
};

Tiling tilingOf(const OpContext& op) {
  Tiling tiling;
  for (size_t axis = 0; const int64_t size : op.inputShape(0)) {
    const int64_t repeats = op.attributes().ints("repeats")[axis++];
    if (repeats != 1 && size != 0) {
      tiling.once.push_back(1);
      tiling.repeated.push_back(repeats);
    }
    tiling.once.push_back(size);
    tiling.repeated.push_back(size);
  }
  return tiling;
}

std::vector<Transfer> tileTransfers(const OpContext& op) {
  const Tiling tiling = tilingOf(op);
  return wholeOutput(Layout::dense(tiling.once).broadcastTo(tiling.repeated));
}

void tileGradient(GradientBuilder& g) {
  const Tiling tiling = tilingOf(g);
  Ints axes;
  for (size_t axis = 0; axis < tiling.once.size(); ++axis) {
    if (tiling.once[axis] != tiling.repeated[axis]) {
      axes.push_back(static_cast<int64_t>(axis));
    }
  }
  const TensorId copies = g.reshape(g.outputGradient(), tiling.repeated);
  g.set(0, axes.empty() ? copies : g.add("ReduceSum", {copies}, {{"axes", axes}, {"keepdims", 0}}));
}

} // namespace

void addRepeatOps(OpRegistry& registry) {
  registry.add({.name = "Expand",
                .since = 8,
                .attributes = {operand(1, attribute("shape", AttributeKind::Ints))},
                .rounding = Rounding::Exact,
                .infer =
                    [](const OpContext& op) {
                      return withShape(op, broadcastShapes(op.inputShape(0), op.attributes().ints("shape")));
                    },
                .kernel = viewKernel,
                .transfers =
                    [](const OpContext& op) {
                      return wholeOutput(Layout::dense(op.inputShape(0)).broadcastTo(op.outputShape()));
                    },
                .gradient = [](GradientBuilder& g) { g.set(0, g.outputGradient()); }});
  registry.add({.name = "Tile",
                .attributes = {operand(1, attribute("repeats", AttributeKind::Ints)),
                               operand(2, {.name = "axis", .kind = AttributeKind::Int, .internal = true})},
                .rounding = Rounding::Exact,
                .fromOnnx = importTile,
                .infer = inferTile,
                .kernel = viewKernel,
                .transfers = tileTransfers,
                .gradient = tileGradient});
}

} // namespace graphspec::ops
