#include "runner/fuzz/any_op.hpp"
#include "runner/fuzz/motifs.hpp"

namespace graphspec::runner::fuzz {
namespace {

Ref sliceOf(Pen& pen, Ref x, int64_t axis, int64_t start, int64_t end, int64_t step = 1) {
  Attributes attributes{{"starts", Ints{start}}, {"ends", Ints{end}}, {"axes", Ints{axis}}};
  if (step != 1) {
    attributes.set("steps", Ints{step});
  }
  return pen("Slice", {x}, std::move(attributes));
}

Ref anySlice(Pen& pen, Ref x) {
  const int64_t axis = pen.axisOf(x);
  const int64_t size = std::max<int64_t>(sizeOf(x, axis), 1);
  const auto step = pen.dice.pick<int64_t>({1, 1, 1, 2, -1, -1, -2});
  if (pen.dice.chance(0.3)) {
    return step > 0 ? sliceOf(pen, x, axis, 0, INT64_MAX, step) : sliceOf(pen, x, axis, -1, -size - 1, step);
  }
  const int64_t start = pen.dice.between(0, size - 1);
  const int64_t end = step > 0 ? pen.dice.between(start + 1, size) : pen.dice.between(-1, start - 1) - size;
  return sliceOf(pen, x, axis, start, end, step);
}

Ref anyView(Pen& pen, Ref x) {
  switch (pen.dice.between(0, 9)) {
  case 0:
  case 1: return pen("Transpose", {x}, {{"perm", pen.dice.permutation(x->shape().size())}});
  case 2:
  case 3: return anySlice(pen, x);
  case 4:
  case 5: {
    Shape shape = pen.dice.shapeOf(std::max<int64_t>(x->value.elements(), 1));
    shape.back() = pen.dice.chance(0.3) ? -1 : shape.back();
    return pen("Reshape", {x}, {{"shape", shape}});
  }
  case 6: return pen("Unsqueeze", {x}, {{"axes", Ints{pen.dice.between(0, x->rank())}}});
  default: return pen.anyOf({"Expand", "Tile", "Pad", "Flatten", "Squeeze", "Identity", "Concat"}, x);
  }
}

void viewChain(Pen& pen) {
  Ref x = pen.start(1, 4);
  for (int64_t count = pen.dice.between(1, 4); count > 0; --count) {
    x = anyView(pen, x);
  }
}

/// Whoever overwrites one view must mind the readers of the others.
void writesThroughViews(Pen& pen) {
  const Ref x = pen.perhapsActivation(pen.start(1, 4));
  for (int64_t count = pen.dice.between(2, 3); count > 0; --count) {
    pen.anyOf({"Neg", "Sin", "Relu", "Add", "Mul"}, pen.dice.chance(0.8) ? anyView(pen, x) : x);
  }
}

void betweenTransposes(Pen& pen) {
  const Ref x = pen.start(2, 4);
  const Ints order = pen.dice.permutation(x->shape().size());
  Ints inverse(order.size());
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    inverse[order[axis]] = axis;
  }
  const Ref moved = pen("Transpose", {x}, {{"perm", order}});
  const Ref middle =
      pen.dice.chance(0.2)
          ? anyView(pen, moved)
          : pen.anyOf({"Add", "Mul", "Softmax", "ReduceSum", "ReduceMax", "ReduceMean", "ArgMax", "Pad",
                       "Concat", "Tile", "Slice", "Relu", "Cast", "Gather", "Hardmax", "Squeeze"},
                      moved);
  if (middle->rank() == x->rank()) {
    pen("Transpose", {middle}, {{"perm", inverse}});
  }
}

void splitAndJoin(Pen& pen) {
  const Ref x = pen.start(1, 4);
  const int64_t axis = pen.axisOf(x);
  const int64_t size = sizeOf(x, axis);
  const int64_t cut = size < 2 ? size : pen.dice.between(1, size - 1);
  std::vector<Ref> parts;
  if (pen.dice.chance(0.5)) {
    pen("Split", {x}, {{"axis", axis}, {"split", Ints{cut, size - cut}}}, 2);
    parts = pen.sketch.steps().back().results;
  } else {
    parts = {sliceOf(pen, x, axis, 0, cut), sliceOf(pen, x, axis, cut, size)};
  }
  for (Ref& part : parts) {
    part = pen.perhapsActivation(part);
  }
  pen("Concat", pen.dice.chance(0.5) ? parts : std::vector(parts.rbegin(), parts.rend()), {{"axis", axis}});
}

void gatherEach(Pen& pen) {
  const Ref x = pen.start(2, 4);
  const int64_t axis = pen.axisOf(x);
  const Shape shape(pen.dice.between(0, 1), 1);
  for (const int64_t index : pen.dice.permutation(std::min<int64_t>(sizeOf(x, axis), 3))) {
    pen("Gather", {x, pen.sketch.constant(Array::of(shape, Ints{index}))}, {{"axis", axis}});
  }
}

void sumOfPads(Pen& pen) {
  const Ref x = pen.start(1, 3);
  const int64_t axis = pen.dice.between(0, x->rank() - 1);
  const int64_t size = sizeOf(x, axis);
  const int64_t room = size + pen.dice.between(-1, 1);
  std::vector<Ref> terms;
  for (const int64_t before : {int64_t{0}, room}) {
    Ints pads(2 * x->shape().size());
    pads[axis] = before;
    pads[x->rank() + axis] = room - before;
    terms.push_back(pen("Pad", {before == 0 ? x : pen.parameter(x->shape(), x)}, {{"pads", pads}}));
  }
  pen.commuted(pen.dice.pick<std::string_view>({"Add", "Sum"}), terms[0], terms[1]);
}

/// As exporters write `x.reshape(x.shape[0], -1)`.
void computedShape(Pen& pen) {
  const Ref x = pen.start(2, 4);
  const Ref index = pen.sketch.constant(Array::of({}, Ints{pen.axisOf(x)}));
  const Ref size = pen("Unsqueeze", {pen("Gather", {pen("Shape", {x}), index})}, {{"axes", Ints{0}}});
  const Ref rest = pen.integers({-1});
  pen("Reshape", {x, pen("Concat", pen.dice.chance(0.6) ? std::vector{size, rest} : std::vector{rest, size},
                         {{"axis", 0}})});
}

void indexedRows(Pen& pen) {
  const Ref x = pen.start(1, 3);
  Ints rows = pen.dice.permutation(sizeOf(x, 0));
  rows.resize(pen.dice.between(1, std::ssize(rows)));
  const Ref indices = pen.sketch.constant(Array::of({std::ssize(rows), 1}, rows));
  const Ref updates = pen.perhapsActivation(pen("GatherND", {x, indices}));
  Call scatter{&pen.signature("ScatterND"), {x, indices, pen("Neg", {updates})}};
  if (pen.sketch.catalogue.opset >= 18) {
    drawAttribute(pen.sketch, *scatter.signature->def->findAttribute("reduction"), scatter);
  }
  pen.add(std::move(scatter));
}

} // namespace

std::vector<Motif> viewMotifs() {
  return {{viewChain, 7}, {writesThroughViews, 5}, {betweenTransposes, 3}, {splitAndJoin, 3},
          {gatherEach},   {sumOfPads, 2},          {computedShape},        {indexedRows}};
}

} // namespace graphspec::runner::fuzz
