// Views that keep every element in its row-major place.

#include "engine/ops/families.hpp"
#include "engine/ops/term.hpp"
#include "engine/ops/view.hpp"

namespace graphspec::ops {
namespace {

std::vector<TensorType> inferReshape(const OpContext& op) {
  const Shape& input = op.inputShape(0);
  const Ints& requested = op.attributes().ints("shape");
  Shape shape = requested;
  std::optional<size_t> open;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !op.attributes().flag("allowzero")) {
      if (axis >= input.size()) {
        fail("shape {} copies dimension {}, which {} lacks", toString(requested), axis, toString(input));
      }
      shape[axis] = input[axis];
    } else if (shape[axis] == -1 && !open) {
      open = axis;
      shape[axis] = 1;
    } else if (shape[axis] < 0) {
      fail("shape {} may have one -1 and no other negative dimension", toString(requested));
    }
  }
  if (open) {
    const int64_t known = elementCount(shape);
    if (known == 0) {
      fail("the -1 in shape {} is ambiguous beside a dimension of 0", toString(requested));
    }
    shape[*open] = elementCount(input) / known;
  }
  if (elementCount(shape) != elementCount(input)) {
    fail("cannot reshape {} ({} elements) to {}", toString(input), elementCount(input), toString(requested));
  }
  return withShape(op, std::move(shape));
}

std::vector<TensorType> inferFlatten(const OpContext& op) {
  const std::span<const int64_t> input = op.inputShape(0);
  const int64_t axis = op.attributes().integer("axis");
  const size_t cut = std::cmp_equal(axis, input.size()) ? input.size() : resolveAxis(axis, input.size());
  return withShape(op, {elementCount(input.first(cut)), elementCount(input.subspan(cut))});
}

std::vector<TensorType> inferSqueeze(const OpContext& op) {
  constexpr int64_t dropped = -1;
  Shape shape = op.inputShape(0);
  for (const size_t axis : resolveAxes(op.attributes().intsOr("axes", {}), shape.size())) {
    if (shape[axis] != 1) {
      fail("cannot squeeze axis {} of shape {}, whose size is not 1", axis, toString(op.inputShape(0)));
    }
    shape[axis] = dropped;
  }
  std::erase(shape, op.attributes().has("axes") ? dropped : 1);
  return withShape(op, std::move(shape));
}

std::vector<TensorType> inferUnsqueeze(const OpContext& op) {
  Shape shape = op.inputShape(0);
  const Ints& axes = op.attributes().ints("axes");
  std::vector<size_t> added = resolveAxes(axes, shape.size() + axes.size());
  std::ranges::sort(added);
  for (const size_t axis : added) {
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  }
  return withShape(op, std::move(shape));
}

std::vector<TensorType> inferIdentity(const OpContext& op) { return {op.inputType(0)}; }

void reshapeBack(GradientBuilder& g) {
  g.set(0, g.add("Reshape", {g.outputGradient()}, {{"shape", g.inputShape(0)}, {"allowzero", 1}}));
}

OpDef reshaping(OpDef def) {
  def.kernel = viewKernel;
  def.transfers = [](const OpContext& op) { return wholeOutput(Layout::dense(op.outputShape())); };
  def.gradient = def.gradient != nullptr ? def.gradient : reshapeBack;
  return def;
}

} // namespace

void addReshapeOps(OpRegistry& registry) {
  registry.add(reshaping({.name = "Identity",
                          .rounding = Rounding::Exact,
                          .infer = inferIdentity,
                          .gradient = [](GradientBuilder& g) { g.set(0, g.outputGradient()); }}));
  registry.add(reshaping({.name = "Detach",
                          .domain = graphcoreDomain,
                          .rounding = Rounding::Exact,
                          .infer = inferIdentity,
                          .gradient = zeroGradient,
                          .expandForExport = [](Builder& builder, const OpContext& op) {
                            return builder.add("Identity", op.op().inputs);
                          }}));
  registry.add(reshaping(
      {.name = "Reshape",
       .attributes = {operand(1, attribute("shape", AttributeKind::Ints)), attribute("allowzero", 0)},
       .infer = inferReshape}));
  registry.add(reshaping({.name = "Flatten", .attributes = {attribute("axis", 1)}, .infer = inferFlatten}));
  registry.add(reshaping({.name = "Squeeze",
                          .attributes = {operand(1, attribute("axes", AttributeKind::Ints))},
                          .infer = inferSqueeze}));
  registry.add(reshaping({.name = "Unsqueeze",
                          .attributes = {operand(1, attribute("axes", AttributeKind::Ints))},
                          .infer = inferUnsqueeze}));
}

} // namespace graphspec::ops
