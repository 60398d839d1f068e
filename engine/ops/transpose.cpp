// Views that permute axes.

#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/view.hpp"

namespace graphspec::ops {
namespace {

/// The input is read in the shape `split`, whose axes are permuted and then read as `result`.
struct Rearrangement {
  Shape split;
  Ints permutation;
  Shape result;

  [[nodiscard]] Layout layout() const { return Layout::dense(split).permuted(permutation); }
};

void transposeFromOnnx(OnnxNode& node) {
  if (!node.attributes.has("perm")) {
    Ints permutation = axisRange(0, node.builder.typeOf(node.inputs[0]).rank());
    std::ranges::reverse(permutation);
    node.attributes.set("perm", std::move(permutation));
  }
}

Rearrangement transpose(const OpContext& op) {
  Rearrangement plan{.split = op.inputShape(0), .permutation = op.attributes().ints("perm")};
  if (!std::ranges::is_permutation(plan.permutation, axisRange(0, plan.split.size()))) {
    fail("perm {} is not a permutation of the axes of shape {}", toString(plan.permutation),
         toString(plan.split));
  }
  plan.result = plan.layout().shape;
  return plan;
}

int64_t blockSize(const OpContext& op) {
  // Keeps the products of an empty tensor's dimensions in range.
  constexpr int64_t largest = int64_t{1} << 20;
  requireRank(op, 0, 4, 4);
  const int64_t size = op.attributes().integer("blocksize");
  if (size < 1 || size > largest) {
    fail("attribute 'blocksize' must be from 1 to {}, not {}", largest, size);
  }
  return size;
}

bool isDepthColumnRow(const OpContext& op) { return choice(op, "mode", {"DCR", "CRD"}) == 0; }

Rearrangement depthToSpace(const OpContext& op) {
  const int64_t b = blockSize(op);
  const Shape& x = op.inputShape(0);
  if (x[1] % (b * b) != 0) {
    fail("{} channels do not divide into blocks of {} by {}", x[1], b, b);
  }
  const int64_t channels = x[1] / (b * b);
  const Shape result{x[0], channels, x[2] * b, x[3] * b};
  checkLimits({.dtype = op.inputType(0).dtype, .shape = result});
  if (isDepthColumnRow(op)) {
    return {.split = {x[0], b, b, channels, x[2], x[3]}, .permutation = {0, 3, 4, 1, 5, 2}, .result = result};
  }
  return {.split = {x[0], channels, b, b, x[2], x[3]}, .permutation = {0, 1, 4, 2, 5, 3}, .result = result};
}

Rearrangement spaceToDepth(const OpContext& op) {
  const int64_t b = blockSize(op);
  const Shape& x = op.inputShape(0);
  if (x[2] % b != 0 || x[3] % b != 0) {
    fail("an image of {} by {} does not divide into blocks of {} by {}", x[2], x[3], b, b);
  }
  return {.split = {x[0], x[1], x[2] / b, b, x[3] / b, b},
          .permutation = isDepthColumnRow(op) ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4},
          .result = {x[0], elementCount(Shape{x[1], b, b}), x[2] / b, x[3] / b}};
}

void rearrangeBack(GradientBuilder& g, const Rearrangement& plan) {
  Ints inverse(plan.permutation.size());
  for (size_t axis = 0; axis < inverse.size(); ++axis) {
    inverse[plan.permutation[axis]] = static_cast<int64_t>(axis);
  }
  const TensorId permuted = g.reshape(g.outputGradient(), plan.layout().shape);
  g.set(0, g.reshape(g.add("Transpose", {permuted}, {{"perm", inverse}}), g.inputShape(0)));
}

template <Rearrangement (*Plan)(const OpContext&)> OpDef rearranging(OpDef def) {
  def.infer = [](const OpContext& op) { return withShape(op, Plan(op).result); };
  def.kernel = viewKernel;
  def.transfers = [](const OpContext& op) { return wholeOutput(Plan(op).layout()); };
  def.gradient = [](GradientBuilder& g) { rearrangeBack(g, Plan(g)); };
  return def;
}

} // namespace

void addTransposeOps(OpRegistry& registry) {
  registry.add(rearranging<transpose>({.name = "Transpose",
                                       .attributes = {attribute("perm", AttributeKind::Ints)},
                                       .rounding = Rounding::Exact,
                                       .fromOnnx = transposeFromOnnx}));
  registry.add(rearranging<depthToSpace>(
      {.name = "DepthToSpace",
       .attributes = {attribute("blocksize", AttributeKind::Int), attribute("mode", "DCR")},
       .rounding = Rounding::Exact}));
  registry.add(rearranging<spaceToDepth>(
      {.name = "SpaceToDepth",
       .attributes = {attribute("blocksize", AttributeKind::Int), attribute("mode", "DCR")},
       .rounding = Rounding::Exact}));
}

} // namespace graphspec::ops
