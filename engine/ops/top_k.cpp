#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"

#include <cmath>
#include <numeric>

namespace graphspec::ops {
namespace {

/// Before opset 10, `k` was an integer attribute and not a tensor of one element.
void topKFromOnnx(OnnxNode& node) {
  if (node.opset < 10) {
    node.attributes.set("k", Ints{node.attributes.integer("k")});
  }
  node.outputCount = std::max<size_t>(node.outputCount, 2);
}

std::vector<TensorType> inferTopK(const OpContext& op) {
  requireType(op, 0, Types::Numbers);
  Shape shape = op.inputShape(0);
  int64_t& length = shape[axisOf(op)];
  const Ints& k = op.attributes().ints("k");
  if (k.size() != 1 || k[0] < 0 || k[0] > length) {
    fail("k is {}, but must be one number from 0 to {}", toString(k), length);
  }
  length = k[0];
  return {{op.inputType(0).dtype, shape}, {DType::Int64, shape}};
}

/// NaN is the largest number, as in NumPy and PyTorch.
template <typename T> bool isLess(T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

/// The result is always sorted, which `sorted = 0` permits. Of equal elements the first comes first.
void kernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const AxisSplit from(wide.inputShape(0), axisOf(wide));
    const AxisSplit to(wide.outputShape(), axisOf(wide));
    const bool largest = wide.attributes().flag("largest");
    const T* x = elementsOf<T>(wide.input(0));
    T* values = elementsOf<T>(wide.output(0));
    auto* indices = elementsOf<int64_t>(wide.output(1));
    Ints order(from.length);
    for (int64_t number = 0; number < from.outer * from.inner; ++number) {
      const Lane source = laneAt(from, number);
      const Lane target = laneAt(to, number);
      std::ranges::iota(order, 0);
      std::partial_sort(order.begin(), order.begin() + to.length, order.end(), [&](int64_t i, int64_t j) {
        const T a = x[source[largest ? j : i]];
        const T b = x[source[largest ? i : j]];
        return isLess(a, b) || (!isLess(b, a) && i < j);
      });
      for (int64_t i = 0; i < to.length; ++i) {
        values[target[i]] = x[source[order[i]]];
        indices[target[i]] = order[i];
      }
    }
  });
}

void gradient(GradientBuilder& builder) {
  builder.set(
      0, builder.add("GatherElementsGrad", {builder.outputGradient(), builder.output(1)},
                     {{"axis", builder.attributes().integer("axis")}, {"shape", builder.inputShape(0)}}));
}

} // namespace

void addTopKOp(OpRegistry& registry) {
  registry.add({.name = "TopK",
                .outputs = {2},
                .attributes = {operand(1, attribute("k", AttributeKind::Ints)), attribute("axis", -1),
                               attribute("largest", 1), attribute("sorted", 1)},
                .rounding = Rounding::Exact,
                .branching = Branching::Ordering,
                .fromOnnx = topKFromOnnx,
                .infer = inferTopK,
                .kernel = kernel,
                .gradient = gradient});
}

} // namespace graphspec::ops
