// DFT, STFT and MelWeightMatrix. A signal's last axis holds a real number, or a complex one's two parts.

#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/fourier.hpp"
#include "engine/ops/layer.hpp"
#include "engine/ops/view.hpp"
#include "engine/ops/widened_gradient.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

int64_t uniqueBins(int64_t length) { return length / 2 + 1; }

int64_t requirePositive(std::string_view name, int64_t value) {
  if (value < 1) {
    fail("'{}' is {}, but must be positive", name, value);
  }
  return value;
}

int64_t positiveAttribute(const OpContext& op, std::string_view name,
                          std::optional<int64_t> fallback = std::nullopt) {
  return requirePositive(name,
                         fallback && !op.attributes().has(name) ? *fallback : op.attributes().integer(name));
}

void checkSignal(const OpContext& op, bool inverse) {
  const int64_t parts = op.inputShape(0).back();
  if (parts != 1 && parts != 2) {
    fail("the signal has shape {}, but its last axis must have length 1 (real) or 2 (complex)",
         toString(op.inputShape(0)));
  }
  if (op.attributes().flag("onesided") && parts != (inverse ? 2 : 1)) {
    fail("a one-sided {} input", inverse ? "inverse transform needs complex" : "transform needs real");
  }
}

/// The numbers of one signal. The lane counts numbers, not their parts.
void readSignal(const Reals& from, int64_t parts, const Lane& lane, std::span<Complex> signal) {
  std::ranges::fill(signal, 0);
  for (int64_t i = 0; i < std::min(lane.length, std::ssize(signal)); ++i) {
    signal[i] = {from[lane[i] * parts], parts == 2 ? from[lane[i] * parts + 1] : 0};
  }
}

void writeSignal(std::span<const Complex> signal, int64_t parts, const Lane& lane, Reals& to) {
  for (int64_t i = 0; i < lane.length; ++i) {
    to[lane[i] * parts] = signal[i].real();
    if (parts == 2) {
      to[lane[i] * parts + 1] = signal[i].imag();
    }
  }
}

struct DftForm {
  size_t axis;
  bool inverse;
  bool oneSided;
  int64_t length;

  explicit DftForm(const OpContext& op)
      : axis(axisOf(op)), inverse(op.attributes().flag("inverse")),
        oneSided(op.attributes().flag("onesided")),
        length(positiveAttribute(op, "dft_length",
                                 givesReals() ? 2 * (op.inputShape(0)[axis] - 1) : op.inputShape(0)[axis])) {}

  [[nodiscard]] bool givesReals() const { return inverse && oneSided; }
};

std::vector<TensorType> inferDft(const OpContext& op) {
  requireRank(op, 0, 2, maxRank);
  const DftForm form(op);
  Shape shape = op.inputShape(0);
  if (form.axis + 1 == shape.size()) {
    fail("'axis' cannot be the last one, which holds the parts of a number");
  }
  checkSignal(op, form.inverse);
  shape[form.axis] = form.oneSided && !form.inverse ? uniqueBins(form.length) : form.length;
  shape.back() = form.givesReals() ? 1 : 2;
  return {{requireSameTypes(op, Types::Floats), shape}};
}

void dftKernel(const KernelContext& call) {
  const DftForm form(call);
  const auto numbers = [&](const Shape& shape) {
    return AxisSplit(std::span(shape).first(shape.size() - 1), form.axis);
  };
  const AxisSplit inputs = numbers(call.inputShape(0));
  const AxisSplit outputs = numbers(call.outputShape());
  const Reals x = call.input(0).toDoubles();
  Reals y(call.output().elements());
  std::vector<Complex> signal(form.length);
  FourierTransform transform(signal.size());
  for (int64_t lane = 0; lane < inputs.outer * inputs.inner; ++lane) {
    readSignal(x, call.inputShape(0).back(), laneAt(inputs, lane), signal);
    for (int64_t k = uniqueBins(form.length); form.givesReals() && k < form.length; ++k) {
      signal[k] = std::conj(signal[form.length - k]);
    }
    form.inverse ? transform.inverse(signal) : transform.forward(signal);
    writeSignal(signal, call.outputShape().back(), laneAt(outputs, lane), y);
  }
  store(y, call.output());
}

/// The transpose of a complex transform is the opposite one, scaled. Keeps `parts` of each number.
TensorId transposedDft(Builder& builder, TensorId dy, size_t axis, int64_t length, bool inverse,
                       int64_t parts) {
  TensorId dx = builder.add(
      "DFT", {dy},
      {{"axis", static_cast<int64_t>(axis)}, {"dft_length", length}, {"inverse", int64_t{!inverse}}});
  if (parts == 1) {
    dx = sliceAxis(builder, dx, builder.shapeOf(dx).size() - 1, 0, 1);
  }
  return scaled(builder, dx, inverse ? 1 / static_cast<double>(length) : static_cast<double>(length));
}

void dftGradient(GradientBuilder& builder) {
  const DftForm form(builder);
  const Shape shape = builder.inputShape(0);
  TensorId dx =
      transposedDft(builder, builder.outputGradient(), form.axis, form.length, form.inverse, shape.back());
  if (form.givesReals()) {
    // How often each bin is read: twice if it has a mirror image, and never if it is one.
    Reals reads(form.length);
    for (int64_t k = 0; k < form.length; ++k) {
      ++reads[std::min(k, form.length - k)];
    }
    Shape along(shape.size(), 1);
    along[form.axis] = form.length;
    dx = builder.add("Mul", {dx, builder.constant(Array::of(along, reads).cast(builder.typeOf(dx).dtype))});
  }
  const int64_t unread = shape[form.axis] - form.length;
  builder.set(0, unread == 0 ? dx : padAxis(builder, dx, form.axis, 0, unread));
}

void dftFromOnnx(OnnxNode& node) {
  if (node.opset < 20 && !node.attributes.has("axis")) {
    node.attributes.set("axis", 1);
  }
}

int64_t frameLength(const OpContext& op) {
  return positiveAttribute(op, "frame_length", op.hasInput(1) ? op.inputShape(1)[0] : op.inputShape(0)[1]);
}

std::vector<TensorType> inferStft(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireRank(op, 0, 3, 3);
  checkSignal(op, false);
  if (op.hasInput(1)) {
    requireRank(op, 1, 1, 1);
    requireShape(op, 1, {frameLength(op)});
  }
  const Shape& signal = op.inputShape(0);
  const int64_t length = frameLength(op);
  if (length > signal[1]) {
    fail("a frame of {} does not fit in a signal of {}", length, signal[1]);
  }
  const int64_t frames = (signal[1] - length) / positiveAttribute(op, "frame_step") + 1;
  return {{requireSameTypes(op, Types::Floats),
           {signal[0], frames, op.attributes().flag("onesided") ? uniqueBins(length) : length, 2}}};
}

void stftKernel(const KernelContext& call) {
  const Shape& shape = call.inputShape(0);
  const int64_t step = call.attributes().integer("frame_step");
  const int64_t frames = call.outputShape()[1];
  const int64_t bins = call.outputShape()[2];
  std::vector<Complex> signal(frameLength(call));
  const Reals window = call.hasInput(1) ? call.input(1).toDoubles() : Reals(signal.size(), 1);
  const Reals x = call.input(0).toDoubles();
  Reals y(call.output().elements());
  FourierTransform transform(signal.size());
  for (int64_t frame = 0; frame < shape[0] * frames; ++frame) {
    const int64_t start = frame / frames * shape[1] + frame % frames * step;
    readSignal(x, shape[2], {.start = start, .length = std::ssize(signal)}, signal);
    std::ranges::transform(signal, window, signal.begin(), std::multiplies{});
    transform.forward(signal);
    writeSignal(signal, 2, {.start = frame * bins, .length = bins}, y);
  }
  store(y, call.output());
}

/// The frames are a Gather from the signal, times the window.
void stftGradient(GradientBuilder& builder) {
  const Shape signal = builder.inputShape(0);
  const int64_t length = frameLength(builder);
  const int64_t frames = builder.outputShape()[1];
  const int64_t step = builder.attributes().integer("frame_step");
  Ints positions(frames * length);
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    positions[i] = i / length * step + i % length;
  }
  const TensorId indices = builder.constant(Array::of({frames, length}, positions));
  TensorId dFrames = transposedDft(builder, builder.outputGradient(), 2, length, false, signal[2]);
  if (builder.needs(1)) {
    const TensorId read = builder.add("Gather", {builder.input(0), indices}, {{"axis", 1}});
    builder.set(1, builder.add("Einsum", {dFrames, read}, {{"equation", "bfip,bfip->i"}}));
  }
  if (builder.needs(0)) {
    if (builder.hasInput(1)) {
      dFrames = builder.add("Mul", {dFrames, builder.reshape(builder.input(1), {length, 1})});
    }
    builder.set(0, builder.add("GatherGrad", {dFrames, indices}, {{"axis", 1}, {"shape", signal}}));
  }
}

/// PyTorch's exporters leave out the last axis of a real signal.
void stftFromOnnx(OnnxNode& node) {
  if (const Shape shape = node.builder.shapeOf(node.inputs[0]); shape.size() == 2) {
    node.inputs[0] = node.builder.reshape(node.inputs[0], {shape[0], shape[1], 1});
  }
}

std::vector<TensorType> inferMelWeights(const OpContext& op) {
  const double lower = op.attributes().real("lower_edge_hertz");
  const double upper = op.attributes().real("upper_edge_hertz");
  positiveAttribute(op, "sample_rate");
  if (!std::isfinite(lower + upper) || lower < 0 || upper < lower) {
    fail("the edges are {} and {} Hz, but must be finite and rise from at least 0", lower, upper);
  }
  const DType dtype = dtypeFromOnnx(op.attributes().integer("output_datatype"));
  if (!isFloat(dtype) && !isInteger(dtype)) {
    fail("attribute 'output_datatype' is {}, but must be a numeric type", toString(dtype));
  }
  return {
      {dtype, {uniqueBins(positiveAttribute(op, "dft_length")), op.attributes().integer("num_mel_bins")}}};
}

/// The spectrum's bins at which the triangles start, peak and end. They are evenly spaced in mels,
/// that is in the logarithm of 700 Hz plus the frequency.
Ints melCorners(const OpContext& op) {
  constexpr double knee = 700;
  const Attributes& attributes = op.attributes();
  const double lower = knee + attributes.real("lower_edge_hertz");
  const double upper = knee + attributes.real("upper_edge_hertz");
  const auto length = static_cast<double>(attributes.integer("dft_length"));
  Ints corners(op.outputShape()[1] + 2);
  for (size_t index = 0; index < corners.size(); ++index) {
    const double hertz =
        lower * std::pow(upper / lower, static_cast<double>(index) / static_cast<double>(corners.size())) -
        knee;
    const double bin =
        std::floor((length + 1) * hertz / static_cast<double>(attributes.integer("sample_rate")));
    // The last corner has weight 0, so it may be just past the end.
    if (bin >= static_cast<double>(op.outputShape()[0] + (index + 1 == corners.size() ? 1 : 0))) {
      fail("a band reaches {:.0f} Hz, which is more than half of the sample rate", hertz);
    }
    corners[index] = static_cast<int64_t>(bin);
  }
  return corners;
}

void melWeightsKernel(const KernelContext& call) {
  const Ints corners = melCorners(call);
  const int64_t bands = call.outputShape()[1];
  Reals weights(call.output().elements());
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = corners[band + 1];
    weights[peak * bands + band] = 1;
    for (int64_t bin = corners[band] + 1; bin < corners[band + 2]; ++bin) {
      const int64_t foot = corners[bin < peak ? band : band + 2];
      weights[bin * bands + band] = static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
  }
  store(weights, call.output());
}

} // namespace

void addSpectrumOps(OpRegistry& registry) {
  const auto count = [](size_t input, std::string_view name) {
    return operand(input, attribute(name, AttributeKind::Int));
  };
  const auto hertz = [](size_t input, std::string_view name) {
    return operand(input, attribute(name, AttributeKind::Real), DType::Float);
  };
  registry.add({.name = "DFT",
                .since = 17,
                .attributes = {count(1, "dft_length"), operand(2, attribute("axis", -2)),
                               attribute("inverse", 0), attribute("onesided", 0)},
                .fromOnnx = dftFromOnnx,
                .infer = inferDft,
                .kernel = dftKernel,
                .gradient = buildWidenedGradient<dftGradient>});
  registry.add({.name = "STFT",
                .since = 17,
                .inputs = {1, 2},
                .attributes = {count(1, "frame_step"), count(3, "frame_length"), attribute("onesided", 1)},
                .fromOnnx = stftFromOnnx,
                .infer = inferStft,
                .kernel = stftKernel,
                .gradient = buildWidenedGradient<stftGradient>});
  registry.add({.name = "MelWeightMatrix",
                .since = 17,
                .inputs = {0},
                .attributes = {count(0, "num_mel_bins"), count(1, "dft_length"), count(2, "sample_rate"),
                               hertz(3, "lower_edge_hertz"), hertz(4, "upper_edge_hertz"),
                               attribute("output_datatype", 1)},
                .infer = inferMelWeights,
                .kernel = melWeightsKernel});
}

} // namespace graphspec::ops
