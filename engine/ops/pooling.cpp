#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/widened_gradient.hpp"
#include "engine/ops/window.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

/// Calls `visit(input, output)` for each element of each window, with positions in whole tensors.
/// Channels are pooled alike, so their number comes from input 0, be it an image or a gradient.
template <typename Visit> void forEachTap(const OpContext& op, const Visit& visit) {
  const Window window = windowOf(op);
  const std::vector<TapRun> runs = tapRuns(window);
  const int64_t inputs = elementCount(window.input);
  const int64_t outputs = elementCount(window.output);
  const int64_t stride = window.strides.back();
  const int64_t planes = op.inputShape(0)[0] * op.inputShape(0)[1];
  for (int64_t plane = 0; plane < planes; ++plane) {
    for (const TapRun& run : runs) {
      for (int64_t i = 0; i < run.length; ++i) {
        visit(plane * inputs + run.input + i * stride, plane * outputs + run.output + i);
      }
    }
  }
}

Shape pooledShape(const OpContext& op, const Shape& image) {
  const Window window = windowOf(op);
  if (op.attributes().has("p") && op.attributes().integer("p") < 1) {
    fail("attribute 'p' is {}, but must be at least 1", op.attributes().integer("p"));
  }
  return imageShape(image[0], image[1], window.output);
}

template <Types Allowed> std::vector<TensorType> inferPool(const OpContext& op) {
  const DType dtype = requireSameTypes(op, Allowed);
  const Shape shape = pooledShape(op, op.inputShape(0));
  return {{dtype, shape}, {DType::Int64, shape}};
}

/// Input 0, and input 2 if there is one, have the shape of the pooled image.
std::vector<TensorType> inferPoolGrad(const OpContext& op) {
  const Shape& image = op.hasInput(1) ? op.inputShape(1) : op.attributes().ints("shape");
  for (size_t input = 0; input < op.inputCount(); input += 2) {
    requireShape(op, input, pooledShape(op, image));
  }
  return {{requireSameTypes(op, Types::Floats), image}};
}

/// The attributes of the ordinary pooling that does what the op does, global or not.
Attributes slidingAttributes(const OpContext& op) {
  Attributes attributes = op.attributes();
  attributes.set("kernel_shape", windowOf(op).kernel);
  return attributes;
}

/// Where each window's maximum lies, or -1 if it holds only padding. As in PyTorch, the first of
/// equal elements wins, and so does NaN.
template <typename T> Ints findMaxima(const OpContext& op, const T* x, int64_t outputs) {
  Ints places(outputs, -1);
  forEachTap(op, [&](int64_t input, int64_t output) {
    int64_t& best = places[output];
    best = best < 0 || x[input] > x[best] || std::isnan(x[input]) ? input : best;
  });
  return places;
}

/// Renumbers a place within its channel, so that the first spatial axis varies fastest.
int64_t toColumnMajor(int64_t place, const Shape& image) {
  int64_t within = 0;
  int64_t size = 1;
  for (size_t axis = image.size(); axis-- > 2;) {
    within = within * image[axis] + place % image[axis];
    place /= image[axis];
    size *= image[axis];
  }
  return place * size + within;
}

void maxPoolKernel(const KernelContext& call) {
  compute<Types::Numbers>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const T* x = elementsOf<T>(wide.input(0));
    const Ints places = findMaxima(wide, x, wide.output().elements());
    const T ofNothing = std::is_integral_v<T> ? T{} : -std::numeric_limits<T>::infinity();
    std::ranges::transform(places, elementsOf<T>(wide.output()),
                           [&](int64_t place) { return place < 0 ? ofNothing : x[place]; });
    if (wide.outputCount() > 1) {
      const bool columnMajor = isSet(wide.attributes(), "storage_order");
      std::ranges::transform(places, elementsOf<int64_t>(wide.output(1)), [&](int64_t place) {
        return columnMajor && place >= 0 ? toColumnMajor(place, wide.inputShape(0)) : place;
      });
    }
  });
}

void maxPoolGradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const T* dy = elementsOf<T>(wide.input(0));
    const Ints places = findMaxima(wide, elementsOf<T>(wide.input(1)), wide.input(0).elements());
    T* dx = zeroed<T>(wide.output());
    for (size_t output = 0; output < places.size(); ++output) {
      if (places[output] >= 0) {
        dx[places[output]] += dy[output];
      }
    }
  });
}

void maxPoolGradient(GradientBuilder& builder) {
  builder.set(0, builder.add("MaxPoolGrad", {builder.outputGradient(), builder.input(0)},
                             slidingAttributes(builder)));
}

/// Divides each pooled value by the number of elements that its window averages.
void divideByCounts(const OpContext& op, std::span<double> values) {
  const Reals counts = tapCounts(windowOf(op), isSet(op.attributes(), "count_include_pad"));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] /= counts[i % counts.size()];
  }
}

void averagePoolKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const T* x = elementsOf<T>(wide.input(0));
    std::vector<double> sums(wide.output().elements());
    forEachTap(wide, [&](int64_t input, int64_t output) { sums[output] += x[input]; });
    divideByCounts(wide, sums);
    std::ranges::copy(sums, elementsOf<T>(wide.output()));
  });
}

void averagePoolGradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    std::vector<double> shares = wide.input(0).toDoubles();
    divideByCounts(wide, shares);
    T* dx = zeroed<T>(wide.output());
    forEachTap(wide, [&](int64_t input, int64_t output) { dx[input] += shares[output]; });
  });
}

void averagePoolGradient(GradientBuilder& builder) {
  Attributes attributes = builder.attributes();
  attributes.set("shape", builder.inputShape(0));
  builder.set(0, builder.add("AveragePoolGrad", {builder.outputGradient()}, std::move(attributes)));
}

void globalAveragePoolGradient(GradientBuilder& builder) {
  const auto count = static_cast<double>(elementCount(windowOf(builder).input));
  const TensorId share = scaled(builder, builder.outputGradient(), 1 / count);
  builder.set(0, builder.expand(share, builder.inputShape(0)));
}

/// Replaces the integer attribute `p` if a model of opset 1 gives a value that is not an integer.
constexpr std::string_view fractionalP = "fractional_p";

double getNormOrder(const OpContext& op) {
  const Attributes& attributes = op.attributes();
  return attributes.has(fractionalP) ? attributes.real(fractionalP)
                                     : static_cast<double>(attributes.integer("p"));
}

/// In opset 1, the attribute `p` is a float.
void importNormOrder(OnnxNode& node) {
  const auto* given = std::get_if<double>(node.attributes.find("p"));
  if (node.opset >= 2 || given == nullptr) {
    return;
  }
  const double p = *given;
  if (!std::isfinite(p) || p <= 0) {
    fail("attribute 'p' is {}, but must be positive and finite", p);
  }
  node.attributes.erase("p");
  if (p == std::trunc(p) && p < 0x1p63) {
    node.attributes.set("p", static_cast<int64_t>(p));
  } else {
    node.attributes.set(fractionalP, p);
  }
}

/// Current opsets have no fractional `p`, so the op is exported as an L1 pooling between two Pow nodes.
TensorId expandFractionalLpPool(Builder& builder, const OpContext& op) {
  if (!op.attributes().has(fractionalP)) {
    return TensorId::None;
  }
  const DType dtype = op.outputType().dtype;
  const TensorId x = builder.cast(op.op().inputs[0], computeType(dtype));
  const TensorId powers = builder.add("Pow", {builder.add("Abs", {x}), builder.scalar(getNormOrder(op), x)});
  Attributes attributes = op.attributes();
  attributes.erase(fractionalP);
  attributes.set("p", 1);
  const TensorId sums = builder.add(op.op().def->name, {powers}, std::move(attributes));
  return builder.cast(builder.add("Pow", {sums, builder.scalar(1 / getNormOrder(op), x)}), dtype);
}

void lpPoolKernel(const KernelContext& call) {
  const auto p = getNormOrder(call);
  const std::vector<double> x = call.input(0).toDoubles();
  std::vector<double> y(call.output().elements());
  forEachTap(call, [&](int64_t input, int64_t output) { y[output] += std::pow(std::abs(x[input]), p); });
  std::ranges::transform(y, y.begin(), [&](double sum) { return std::pow(sum, 1 / p); });
  store(y, call.output());
}

void lpPoolGradKernel(const KernelContext& call) {
  const auto p = getNormOrder(call);
  const std::vector<double> dy = call.input(0).toDoubles();
  const std::vector<double> x = call.input(1).toDoubles();
  const std::vector<double> y = call.input(2).toDoubles();
  std::vector<double> dx(x.size());
  forEachTap(call, [&](int64_t input, int64_t output) {
    if (x[input] != 0) {
      dx[input] += dy[output] * std::copysign(std::pow(std::abs(x[input]) / y[output], p - 1), x[input]);
    }
  });
  store(dx, call.output());
}

void lpPoolGradient(GradientBuilder& builder) {
  builder.set(0, builder.add("LpPoolGrad", {builder.outputGradient(), builder.input(0), builder.output()},
                             slidingAttributes(builder)));
}

/// Adds a pooling, its global form, and the op that gives its gradient.
void addPooling(OpRegistry& registry, OpDef pool, OpDef global, OpDef grad) {
  grad.domain = graphspecDomain;
  grad.attributes.append_range(pool.attributes);
  grad.infer = inferPoolGrad;
  global.infer = inferPool<Types::Floats>;
  global.kernel = pool.kernel;
  pool.fromOnnx = pool.fromOnnx != nullptr ? pool.fromOnnx : resolveWindow;
  registry.add(std::move(pool));
  registry.add(std::move(global));
  registry.add(std::move(grad));
}

} // namespace

void addPoolingOps(OpRegistry& registry) {
  const AttributeDef ceilMode = attribute("ceil_mode", 0);
  const AttributeDef power = attribute("p", 2);
  const AttributeDef fractionalPower{.name = fractionalP, .kind = AttributeKind::Real, .internal = true};
  addPooling(registry,
             {.name = "MaxPool",
              .outputs = {1, 2},
              .attributes = windowAttributes({ceilMode, attribute("storage_order", 0)}),
              .rounding = Rounding::Exact,
              .branching = Branching::Ordering,
              .infer = inferPool<Types::Numbers>,
              .kernel = maxPoolKernel,
              .gradient = maxPoolGradient},
             {.name = "GlobalMaxPool", .rounding = Rounding::Exact, .gradient = maxPoolGradient},
             {.name = "MaxPoolGrad", .inputs = {2}, .kernel = maxPoolGradKernel});
  addPooling(registry,
             {.name = "AveragePool",
              .attributes = windowAttributes({ceilMode, attribute("count_include_pad", 0)}),
              .infer = inferPool<Types::Floats>,
              .kernel = averagePoolKernel,
              .gradient = averagePoolGradient},
             {.name = "GlobalAveragePool", .gradient = globalAveragePoolGradient},
             {.name = "AveragePoolGrad",
              .attributes = {attribute("shape", AttributeKind::Ints)},
              .kernel = averagePoolGradKernel});
  addPooling(registry,
             {.name = "LpPool",
              .attributes = windowAttributes({ceilMode, power, fractionalPower}),
              .fromOnnx =
                  [](OnnxNode& node) {
                    importNormOrder(node);
                    resolveWindow(node);
                  },
              .infer = inferPool<Types::Floats>,
              .kernel = lpPoolKernel,
              .gradient = buildWidenedGradient<lpPoolGradient>,
              .expandForExport = expandFractionalLpPool},
             {.name = "GlobalLpPool",
              .attributes = {power, fractionalPower},
              .fromOnnx = importNormOrder,
              .gradient = buildWidenedGradient<lpPoolGradient>,
              .expandForExport = expandFractionalLpPool},
             {.name = "LpPoolGrad", .inputs = {3}, .kernel = lpPoolGradKernel});
}

} // namespace graphspec::ops
