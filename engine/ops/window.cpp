#include "engine/ops/window.hpp"

#include "engine/ops/layer.hpp"
#include "engine/support/suggest.hpp"

namespace graphspec::ops {
namespace {

enum class AutoPad : uint8_t { NotSet, Valid, SameUpper, SameLower };

/// A list of `count` values of at least `least`, which is also their default.
Ints readList(const Attributes& attributes, std::string_view name, size_t count, int64_t least) {
  Ints values = attributes.intsOr(name, Ints(count, least));
  if (values.size() != count) {
    fail("attribute '{}' is {}, but must have length {}", name, toString(values), count);
  }
  if (std::ranges::any_of(values,
                          [&](int64_t value) { return value < least || value > maxWindowAttribute; })) {
    fail("attribute '{}' is {}, but its values must be from {} to {}", name, toString(values), least,
         maxWindowAttribute);
  }
  return values;
}

/// All but the input and the output.
Window readWindow(const Attributes& attributes, size_t rank) {
  if (!attributes.has("kernel_shape")) {
    fail("attribute 'kernel_shape' is missing");
  }
  const Ints pads = readList(attributes, "pads", 2 * rank, 0);
  const auto middle = pads.begin() + static_cast<int64_t>(rank);
  const Shape kernel = readList(attributes, "kernel_shape", rank, 1);
  checkLimits({.dtype = DType::UInt8, .shape = kernel}); // Taps are numbered as its elements are.
  return {.kernel = kernel,
          .strides = readList(attributes, "strides", rank, 1),
          .dilations = readList(attributes, "dilations", rank, 1),
          .padsBegin = {pads.begin(), middle},
          .padsEnd = {middle, pads.end()}};
}

void writeWindow(const Window& window, Attributes& attributes) {
  Ints pads = window.padsBegin;
  pads.append_range(window.padsEnd);
  attributes.set("pads", std::move(pads));
  attributes.set("strides", window.strides);
  attributes.set("dilations", window.dilations);
}

AutoPad takeAutoPad(Attributes& attributes) {
  const std::string mode = attributes.has("auto_pad") ? attributes.string("auto_pad") : "";
  attributes.erase("auto_pad");
  if (mode.empty()) {
    return AutoPad::NotSet;
  }
  const std::initializer_list<std::string_view> modes = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
  const auto* found = std::ranges::find(modes, mode);
  if (found == modes.end()) {
    fail("attribute 'auto_pad' cannot be '{}'{}", mode, suggest(mode, modes));
  }
  const Ints pads = attributes.intsOr("pads", {});
  if (found != modes.begin() && std::ranges::any_of(pads, [](int64_t pad) { return pad != 0; })) {
    fail("attribute 'pads' cannot be used with auto_pad = {}", mode);
  }
  return static_cast<AutoPad>(found - modes.begin());
}

bool keepsSize(AutoPad mode) { return mode == AutoPad::SameUpper || mode == AutoPad::SameLower; }

void splitPadding(Window& window, size_t axis, int64_t total, AutoPad mode) {
  total = std::max<int64_t>(total, 0);
  window.padsBegin[axis] = mode == AutoPad::SameUpper ? total / 2 : total - total / 2;
  window.padsEnd[axis] = total - window.padsBegin[axis];
}

/// What a transposed convolution makes of `length` inputs, before any padding.
int64_t spreadLength(const Window& window, size_t axis, int64_t length) {
  if (length - 1 > 2 * maxTensorBytes / window.strides[axis]) {
    fail("{} inputs at a stride of {} are past the limit of 1 TiB for a tensor", length,
         window.strides[axis]);
  }
  return (length - 1) * window.strides[axis] + window.extent(axis);
}

Window globalWindow(const Shape& image) {
  const Shape spatial = spatialAxes(image);
  const Ints ones(spatial.size(), 1);
  const Ints zeros(spatial.size(), 0);
  return {spatial, spatial, ones, ones, zeros, zeros, ones};
}

/// For a positive divisor; negative quotients give 0.
int64_t divideUp(int64_t dividend, int64_t divisor) {
  return dividend <= 0 ? 0 : (dividend + divisor - 1) / divisor;
}

/// The runs along one axis, as if it were the only one.
std::vector<TapRun> axisRuns(const Window& window, size_t axis) {
  std::vector<TapRun> runs;
  const int64_t stride = window.strides[axis];
  for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
    const int64_t shift = tap * window.dilations[axis] - window.padsBegin[axis];
    const int64_t first = divideUp(-shift, stride);
    const int64_t end = std::min(divideUp(window.input[axis] - shift, stride), window.output[axis]);
    if (first < end) {
      runs.push_back({.tap = tap, .input = first * stride + shift, .output = first, .length = end - first});
    } else if (end == 0) {
      break;
    } else {
      // Skips the padding, to where the last output that is still short of the input reaches it.
      tap = divideUp(window.padsBegin[axis] - (end - 1) * stride, window.dilations[axis]) - 1;
    }
  }
  return runs;
}

/// With `allowsEmptyOutput`, an axis for which ONNX's formula gives 0 outputs is not an error.
Window computeWindow(const Attributes& attributes, const Shape& image, bool allowsEmptyOutput) {
  checkLimits({.dtype = DType::UInt8, .shape = image}); // `image` may come from an attribute.
  const Shape spatial = spatialAxes(image);
  Window window = readWindow(attributes, spatial.size());
  window.input = spatial;
  const bool roundsUp = isSet(attributes, "ceil_mode");
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.strides[axis];
    const int64_t inputEnd = window.padsBegin[axis] + spatial[axis];
    const int64_t paddedSize = inputEnd + window.padsEnd[axis];
    const int64_t maxStart = paddedSize - window.extent(axis) + (roundsUp ? stride - 1 : 0);
    if (maxStart < (allowsEmptyOutput ? -stride : 0)) {
      fail("a window of {} does not fit in spatial axis {}, which has {} with its padding",
           window.extent(axis), axis, paddedSize);
    }
    // `ceil_mode` never adds a window that starts past the input.
    const int64_t count = (maxStart + stride) / stride;
    window.output.push_back(roundsUp && (count - 1) * stride >= inputEnd ? count - 1 : count);
  }
  return window;
}

} // namespace

Shape spatialAxes(const Shape& image) {
  if (image.size() < 3) {
    fail("shape {} has no spatial axis after its batch and channel axes", toString(image));
  }
  return {image.begin() + 2, image.end()};
}

Window transposedWindow(const Attributes& attributes, const Shape& image) {
  const Shape spatial = spatialAxes(image);
  Window window = readWindow(attributes, spatial.size());
  window.output = spatial;
  window.input = readList(attributes, "output_padding", spatial.size(), 0);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    window.input[axis] +=
        spreadLength(window, axis, spatial[axis]) - window.padsBegin[axis] - window.padsEnd[axis];
    if (window.input[axis] < 1) {
      fail("the pads leave nothing of spatial axis {}", axis);
    }
  }
  return window;
}

Window slideWindow(const Attributes& attributes, const Shape& image) {
  return computeWindow(attributes, image, /*allowsEmptyOutput=*/false);
}

Window windowOf(const OpContext& op) {
  const std::string_view type = op.op().def->name;
  if (type == "ConvTranspose") {
    return transposedWindow(op.attributes(), op.inputShape(0));
  }
  if (type.starts_with("Global")) {
    return globalWindow(op.inputShape(0));
  }
  const Shape& image = type == "ConvInputGrad" || type == "AveragePoolGrad"
                           ? op.attributes().ints("shape")
                           : op.inputShape(type.ends_with("Grad") ? 1 : 0);
  return computeWindow(op.attributes(), image, /*allowsEmptyOutput=*/type.contains("Pool"));
}

Shape imageShape(int64_t batch, int64_t channels, const Shape& spatial) {
  Shape shape{batch, channels};
  shape.append_range(spatial);
  return shape;
}

std::vector<TapRun> tapRuns(const Window& window) {
  std::vector<TapRun> runs{{.length = 1}};
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const std::vector<TapRun> inner = axisRuns(window, axis);
    std::vector<TapRun> joined;
    for (const TapRun& outer : runs) {
      for (int64_t i = 0; i < outer.length; ++i) {
        const int64_t input = outer.input + (axis == 0 ? 0 : i * window.strides[axis - 1]);
        for (const TapRun& run : inner) {
          joined.push_back({.tap = outer.tap * window.kernel[axis] + run.tap,
                            .input = input * window.input[axis] + run.input,
                            .output = (outer.output + i) * window.output[axis] + run.output,
                            .length = run.length});
        }
      }
    }
    runs = std::move(joined);
  }
  return runs;
}

Reals tapCounts(const Window& window, bool withPads) {
  Reals counts{1};
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t begin = withPads ? 0 : window.padsBegin[axis];
    const int64_t end = window.padsBegin[axis] + window.input[axis] + (withPads ? window.padsEnd[axis] : 0);
    Reals joined;
    for (const double outer : counts) {
      for (int64_t output = 0; output < window.output[axis]; ++output) {
        const auto tapsBefore = [&](int64_t place) {
          return std::min(divideUp(place - output * window.strides[axis], window.dilations[axis]),
                          window.kernel[axis]);
        };
        joined.push_back(outer * static_cast<double>(tapsBefore(end) - tapsBefore(begin)));
      }
    }
    counts = std::move(joined);
  }
  return counts;
}

std::vector<AttributeDef> windowAttributes(std::initializer_list<AttributeDef> others) {
  std::vector<AttributeDef> attributes;
  for (const std::string_view name : {"kernel_shape", "strides", "dilations", "pads"}) {
    attributes.push_back(attribute(name, AttributeKind::Ints));
  }
  attributes.insert(attributes.end(), others);
  return attributes;
}

void resolveKernelShape(OnnxNode& node, size_t weightsInput) {
  const Shape& image = node.builder.shapeOf(node.inputs[0]);
  const Shape& weights = node.builder.shapeOf(node.inputs[weightsInput]);
  if (weights.size() != image.size() || weights.size() < 3) {
    fail("the input {} and the weights {} must have one rank, of at least 3", toString(image),
         toString(weights));
  }
  if (!node.attributes.has("kernel_shape")) {
    node.attributes.set("kernel_shape", Ints(weights.begin() + 2, weights.end()));
  }
}

void resolveWindow(OnnxNode& node) {
  const Shape spatial = spatialAxes(node.builder.shapeOf(node.inputs[0]));
  const AutoPad mode = takeAutoPad(node.attributes);
  Window window = readWindow(node.attributes, spatial.size());
  for (size_t axis = 0; keepsSize(mode) && axis < spatial.size(); ++axis) {
    const int64_t outputs = divideUp(spatial[axis], window.strides[axis]);
    splitPadding(window, axis, spreadLength(window, axis, outputs) - spatial[axis], mode);
  }
  writeWindow(window, node.attributes);
}

void resolveTransposedWindow(OnnxNode& node) {
  Attributes& attributes = node.attributes;
  const Shape spatial = spatialAxes(node.builder.shapeOf(node.inputs[0]));
  const AutoPad mode = takeAutoPad(attributes);
  Window window = readWindow(attributes, spatial.size());
  Ints extra = readList(attributes, "output_padding", spatial.size(), 0);

  // Some exporters give the batch and channel axes too.
  if (const Shape given = attributes.intsOr("output_shape", {}); given.size() == spatial.size() + 2) {
    attributes.set("output_shape", spatialAxes(given));
  }
  const bool sized = attributes.has("output_shape");
  const Shape given = readList(attributes, "output_shape", spatial.size(), 1);
  for (size_t axis = 0; (sized || keepsSize(mode)) && axis < spatial.size(); ++axis) {
    const int64_t wanted = sized ? given[axis] : elementCount(Ints{spatial[axis], window.strides[axis]});
    const int64_t surplus = spreadLength(window, axis, spatial[axis]) + extra[axis] - wanted;
    splitPadding(window, axis, surplus, mode);
    // ONNX's shape inference lengthens the output to reach `output_shape`, but not for `auto_pad`.
    extra[axis] -= sized ? std::min<int64_t>(surplus, 0) : 0;
  }
  attributes.erase("output_shape");
  attributes.set("output_padding", std::move(extra));
  writeWindow(window, attributes);
}

} // namespace graphspec::ops
