// Resize, and its forerunner Upsample. Interpolation is separable, so they work an axis at a time.

#include "engine/ops/families.hpp"
#include "engine/ops/resize_axis.hpp"
#include "engine/tensor/narrow.hpp"

#include <cmath>
#include <cstring>

namespace graphspec::ops {
namespace {

Shape resizedShape(const OpContext& op, Shape shape) {
  for (const ResizedAxis& axis : resizedAxes(op, shape)) {
    shape[axis.axis] = axis.output;
  }
  return shape;
}

bool interpolates(const OpContext& op) { return Filter::of(op).kind != Filter::Kind::Nearest; }

std::vector<TensorType> inferResize(const OpContext& op) {
  requireType(op, 0, interpolates(op) ? Types::Numbers : Types::All);
  return {{op.inputType(0).dtype, resizedShape(op, op.inputShape(0))}};
}

std::vector<TensorType> inferResizeGrad(const OpContext& op) {
  const TensorType type{requireSameTypes(op, Types::Floats), op.attributes().ints("shape")};
  checkLimits(type);
  requireShape(op, 0, resizedShape(op, type.shape));
  return {type};
}

Array zerosWithLength(const Array& like, size_t axis, int64_t length) {
  TensorType type = like.type();
  type.shape[axis] = length;
  return Array::zeros(std::move(type));
}

/// Calls `visit(input, output, weight, count)` for each tap, with the starts of the runs that it joins.
template <typename Visit>
void forEachResizeTap(const std::vector<Taps>& taps, const AxisSplit& input, const Visit& visit) {
  int64_t output = 0;
  for (int64_t outer = 0; outer < input.outer; ++outer) {
    for (const Taps& ofOutput : taps) {
      for (const Tap& tap : ofOutput) {
        visit((outer * input.length + tap.index) * input.inner, output, tap.weight, input.inner);
      }
      output += input.inner;
    }
  }
}

void copyNearest(const std::vector<Taps>& taps, size_t axis, const Array& x, const Array& y) {
  const size_t width = byteWidth(x.dtype());
  forEachResizeTap(taps, {x.shape(), axis}, [&](size_t input, size_t output, double, size_t count) {
    std::memcpy(y.data() + output * width, x.data() + input * width, count * width);
  });
}

enum class Flow : uint8_t { ToOutput, ToInput };

template <Flow To, typename T>
void addWeightedAs(const std::vector<Taps>& taps, size_t axis, const Array& x, const Array& y) {
  T* inputs = elementsOf<T>(x);
  T* outputs = elementsOf<T>(y);
  forEachResizeTap(taps, {x.shape(), axis}, [&](int64_t input, int64_t output, double weight, int64_t count) {
    const T* from = To == Flow::ToOutput ? inputs + input : outputs + output;
    T* to = To == Flow::ToOutput ? outputs + output : inputs + input;
    for (int64_t i = 0; i < count; ++i) {
      to[i] += static_cast<T>(weight) * from[i];
    }
  });
}

template <Flow To>
void addWeighted(const std::vector<Taps>& taps, size_t axis, const Array& x, const Array& y) {
  (x.dtype() == DType::Float ? addWeightedAs<To, float> : addWeightedAs<To, double>)(taps, axis, x, y);
}

/// Floats of at most 32 bits interpolate as float, and all else as double.
Array forInterpolation(const Array& array) {
  return array.cast(computeType(array.dtype()) == DType::Float ? DType::Float : DType::Double);
}

/// Cubic weights overshoot, and a cast would wrap.
void roundToRange(std::span<double> values, DType integer) {
  const auto [least, greatest] = integerRange(integer);
  for (double& value : values) {
    value = std::clamp(std::nearbyint(value), least, greatest);
  }
}

void extrapolate(const KernelContext& call, const std::vector<Taps>& taps, size_t axis) {
  const Array& y = call.output();
  for (int64_t index = 0; index < std::ssize(taps); ++index) {
    if (taps[index].empty()) {
      const Array value = Array::filled({.dtype = y.dtype()}, call.attributes().real("extrapolation_value"));
      const Layout slice = Layout::dense(y.shape()).sliced(axis, index, 1);
      copyElements(value.data(), Layout{}.broadcastTo(slice.shape), y.data(), slice, byteWidth(y.dtype()));
    }
  }
}

void resizeKernel(const KernelContext& call) {
  const bool blends = interpolates(call);
  Array x = blends ? forInterpolation(call.input(0)) : call.input(0);
  std::map<size_t, std::vector<Taps>> tapsByAxis;
  for (const ResizedAxis& axis : resizedAxes(call, x.shape())) {
    const std::vector<Taps>& taps = tapsByAxis[axis.axis] = resizeTaps(call, axis);
    const Array y = zerosWithLength(x, axis.axis, axis.output);
    (blends ? addWeighted<Flow::ToOutput> : copyNearest)(taps, axis.axis, x, y);
    x = y;
  }
  if (blends && isInteger(call.output().dtype())) {
    roundToRange(x.span<double>(), call.output().dtype());
  }
  call.output().assign(x);
  for (const auto& [axis, taps] : tapsByAxis) {
    extrapolate(call, taps, axis);
  }
}

void resizeGradKernel(const KernelContext& call) {
  Array dy = forInterpolation(call.input(0));
  std::vector<ResizedAxis> axes = resizedAxes(call, call.outputShape());
  std::ranges::reverse(axes);
  for (const ResizedAxis& axis : axes) {
    const Array dx = zerosWithLength(dy, axis.axis, axis.input);
    addWeighted<Flow::ToInput>(resizeTaps(call, axis), axis.axis, dx, dy);
    dy = dx;
  }
  call.output().assign(dy);
}

void resizeGradient(GradientBuilder& builder) {
  Attributes attributes = builder.attributes();
  attributes.set("shape", builder.inputShape(0));
  builder.set(0, builder.add("ResizeGrad", {builder.outputGradient()}, std::move(attributes)));
}

/// Before opset 11 coordinates are asymmetric, and `nearest` rounds up on an axis that shrinks and
/// down on one that grows. If there are both, a Resize of their own shrinks the former.
void respellEarlyResize(OnnxNode& node, Reals scales) {
  Attributes& attributes = node.attributes;
  attributes.set("coordinate_transformation_mode", "asymmetric");
  attributes.set("scales", scales);
  const bool nearest = !attributes.has("mode") || attributes.string("mode") == "nearest";
  const bool shrinks = std::ranges::any_of(scales, [](double scale) { return scale < 1; });
  const bool grows = std::ranges::any_of(scales, [](double scale) { return scale > 1; });
  if (nearest && shrinks && grows) {
    Reals shrinking;
    for (double& scale : scales) {
      shrinking.push_back(std::min(scale, 1.0));
      scale = std::max(scale, 1.0);
    }
    attributes.set("scales", std::move(shrinking));
    attributes.set("nearest_mode", "ceil");
    node.inputs[0] = node.builder.addAs("Shrink", "Resize", {node.inputs[0]}, attributes);
    attributes.set("scales", std::move(scales));
  }
  attributes.set("nearest_mode", grows ? "floor" : "ceil");
}

void resizeFromOnnx(OnnxNode& node) {
  Attributes& attributes = node.attributes;
  if (node.opset < 11 && attributes.has("roi")) {
    // Input 1 is still the scales.
    Reals scales = attributes.reals("roi");
    attributes.erase("roi");
    respellEarlyResize(node, std::move(scales));
  }
  // Opset 11 leaves an input out by making it empty.
  for (const std::string_view name : {"roi", "scales"}) {
    if (attributes.has(name) && attributes.reals(name).empty()) {
      attributes.erase(name);
    }
  }
  if (attributes.intsOr("sizes", {}).empty()) {
    attributes.erase("sizes");
  }
}

void upsampleFromOnnx(OnnxNode& node) {
  Attributes& attributes = node.attributes;
  if (node.opset < 7 && !attributes.has("scales")) {
    attributes.set("scales", Reals{1, 1, attributes.real("height_scale"), attributes.real("width_scale")});
    attributes.erase("height_scale");
    attributes.erase("width_scale");
  }
  if (attributes.has("mode") && attributes.string("mode") == "bilinear") {
    attributes.set("mode", "linear");
  }
  const Reals& scales = attributes.reals("scales");
  if (std::ranges::any_of(scales, [](double scale) { return scale < 1; })) {
    fail("'scales' is {}, but must be at least 1", attributeToString(scales));
  }
  respellEarlyResize(node, scales);
}

/// Upsample is a Resize whose model may set only `mode` and `scales`.
OpDef upsampleFrom(OpDef def) {
  def.name = "Upsample";
  def.since = 1;
  for (AttributeDef& declared : def.attributes) {
    declared.internal = declared.name != "mode" && declared.name != "scales";
    declared.onnxInput = declared.name == "scales" ? std::optional<size_t>(1) : std::nullopt;
  }
  def.fromOnnx = upsampleFromOnnx;
  def.expandForExport = [](Builder& builder, const OpContext& op) {
    return builder.add("Resize", op.op().inputs, op.attributes());
  };
  return def;
}

} // namespace

void addResizeOps(OpRegistry& registry) {
  const OpDef resize{
      .name = "Resize",
      .since = 10,
      .attributes = {operand(1, attribute("roi", AttributeKind::Reals), DType::Float),
                     operand(2, attribute("scales", AttributeKind::Reals), DType::Float),
                     operand(3, attribute("sizes", AttributeKind::Ints)), attribute("antialias", 0),
                     attribute("axes", AttributeKind::Ints),
                     attribute("coordinate_transformation_mode", "half_pixel"),
                     attribute("cubic_coeff_a", -0.75), attribute("exclude_outside", 0),
                     attribute("extrapolation_value", 0.0), attribute("keep_aspect_ratio_policy", "stretch"),
                     attribute("mode", "nearest"), attribute("nearest_mode", "round_prefer_floor")},
      .anyElementType = true,
      .rounding = Rounding::Interpolated,
      .fromOnnx = resizeFromOnnx,
      .infer = inferResize,
      .kernel = resizeKernel,
      .gradient = resizeGradient};
  registry.add(resize);
  registry.add(upsampleFrom(resize));

  std::vector<AttributeDef> attributes = resize.attributes;
  attributes.push_back(attribute("shape", AttributeKind::Ints));
  registry.add({.name = "ResizeGrad",
                .domain = graphspecDomain,
                .attributes = std::move(attributes),
                .rounding = Rounding::Interpolated,
                .infer = inferResizeGrad,
                .kernel = resizeGradKernel});
}

} // namespace graphspec::ops
