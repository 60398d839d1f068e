#include "engine/ops/convolution.hpp"

#include "engine/ops/families.hpp"
#include "engine/ops/matrix.hpp"
#include "engine/ops/window.hpp"

namespace graphspec::ops {
namespace {

/// A convolution `y = w * x` and its two gradients. For each image and group it is one matrix
/// product, of the filters and of the patches that the window sees, laid out as columns.
template <typename T> class Convolution {
public:
  Convolution(const OpContext& op, Array x, Array w, Array y)
      : x_(std::move(x)), w_(std::move(w)), y_(std::move(y)), window_(windowOf(op)), runs_(tapRuns(window_)),
        groups_(op.attributes().integer("group")), blocks_(x_.shape()[0] * groups_), channels_(w_.shape()[1]),
        filters_(w_.shape()[0] / groups_), taps_(elementCount(window_.kernel)),
        inputs_(elementCount(window_.input)), outputs_(elementCount(window_.output)),
        storage_(Array::zeros({dtypeOf<T>, {channels_ * taps_, outputs_}})),
        patches_{elementsOf<T>(storage_), channels_ * taps_, outputs_} {}

  void computeOutput() {
    zeroed<T>(y_);
    for (int64_t block = 0; block < blocks_; ++block) {
      readPatches(block);
      addProduct(filters(block), patches_, outputs(block));
    }
  }

  void computeInput() {
    zeroed<T>(x_);
    for (int64_t block = 0; block < blocks_; ++block) {
      zeroed<T>(storage_);
      addProduct(filters(block).transposed(), outputs(block), patches_);
      pairPatches(block, [](T& input, T& patch) { input += patch; });
    }
  }

  void computeWeights() {
    zeroed<T>(w_);
    for (int64_t block = 0; block < blocks_; ++block) {
      readPatches(block);
      addProduct(outputs(block), patches_.transposed(), filters(block));
    }
  }

private:
  [[nodiscard]] Matrix<T> filters(int64_t block) const {
    return {elementsOf<T>(w_) + block % groups_ * filters_ * patches_.rows, filters_, patches_.rows};
  }

  [[nodiscard]] Matrix<T> outputs(int64_t block) const {
    return {elementsOf<T>(y_) + block * filters_ * outputs_, filters_, outputs_};
  }

  /// Padding is never written, so it stays zero.
  void readPatches(int64_t block) {
    pairPatches(block, [](T& input, T& patch) { patch = input; });
  }

  template <typename Visit> void pairPatches(int64_t block, const Visit& visit) {
    const int64_t stride = window_.strides.back();
    for (int64_t channel = 0; channel < channels_; ++channel) {
      T* plane = elementsOf<T>(x_) + (block * channels_ + channel) * inputs_;
      for (const TapRun& run : runs_) {
        T* patch = &patches_[channel * taps_ + run.tap, run.output];
        for (int64_t i = 0; i < run.length; ++i) {
          visit(plane[run.input + i * stride], patch[i]);
        }
      }
    }
  }

  Array x_;
  Array w_;
  Array y_;
  Window window_;
  std::vector<TapRun> runs_;
  int64_t groups_;
  /// A block is one group of one image.
  int64_t blocks_;
  /// In a group.
  int64_t channels_;
  int64_t filters_;
  /// In a channel.
  int64_t taps_;
  int64_t inputs_;
  int64_t outputs_;
  Array storage_;
  Matrix<T> patches_;
};

/// Checks the weights' shape against the window, and gives the number of groups.
int64_t checkWeights(const OpContext& op, const Window& window, const Shape& weights) {
  if (weights.size() != window.rank() + 2 || weights != imageShape(weights[0], weights[1], window.kernel)) {
    fail("weights of shape {} do not fit kernel_shape {}", toString(weights), toString(window.kernel));
  }
  const int64_t groups = op.attributes().integer("group");
  if (groups < 1 || weights[0] % groups != 0) {
    fail("attribute 'group' is {}, which does not divide the first axis of weights {}", groups,
         toString(weights));
  }
  return groups;
}

std::vector<TensorType> withBias(const OpContext& op, const Shape& shape) {
  if (op.hasInput(2)) {
    requireShape(op, 2, {shape[1]});
  }
  return {{op.inputType(0).dtype, shape}};
}

std::vector<TensorType> inferConv(const OpContext& op) {
  requireSameTypes(op, Types::Floats);
  return withBias(op, convolvedShape(op, op.inputShape(0), op.inputShape(1)));
}

std::vector<TensorType> inferConvTranspose(const OpContext& op) {
  requireSameTypes(op, Types::Floats);
  const Window window = windowOf(op);
  const Shape& image = op.inputShape(0);
  const Shape& weights = op.inputShape(1);
  const int64_t groups = checkWeights(op, window, weights);
  if (image[1] != weights[0]) {
    fail("the input has {} channels, but weights {} take {}", image[1], toString(weights), weights[0]);
  }
  return withBias(op, imageShape(image[0], elementCount(Ints{weights[1], groups}), window.input));
}

std::vector<TensorType> inferInputGrad(const OpContext& op) {
  const Shape& image = op.attributes().ints("shape");
  requireShape(op, 0, convolvedShape(op, image, op.inputShape(1)));
  return {{requireSameTypes(op, Types::Floats), image}};
}

std::vector<TensorType> inferWeightGrad(const OpContext& op) {
  const Shape& weights = op.attributes().ints("shape");
  requireShape(op, 0, convolvedShape(op, op.inputShape(1), weights));
  return {{requireSameTypes(op, Types::Floats), weights}};
}

void convKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    Convolution<T>(wide, wide.input(0), wide.input(1), wide.output()).computeOutput();
    addChannelBias<T>(wide, 2);
  });
}

/// ConvTranspose is ConvInputGrad with a bias.
void transposedKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    Convolution<T>(wide, wide.output(), wide.input(1), wide.input(0)).computeInput();
    addChannelBias<T>(wide, 2);
  });
}

void weightGradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    Convolution<T>(wide, wide.input(1), wide.output(), wide.input(0)).computeWeights();
  });
}

/// Sets the gradients of the weights and the bias. The first is that of a Conv from `x` to `y`.
void parameterGradients(GradientBuilder& builder, Attributes attributes, TensorId x, TensorId y) {
  if (builder.needs(1)) {
    attributes.set("shape", builder.inputShape(1));
    builder.set(1, builder.add("ConvWeightGrad", {y, x}, std::move(attributes)));
  }
  if (builder.needs(2)) {
    Ints axes = axisRange(1, builder.outputType().rank());
    axes[0] = 0;
    builder.set(2, builder.add("ReduceSum", {builder.outputGradient()}, {{"axes", axes}, {"keepdims", 0}}));
  }
}

void convGradient(GradientBuilder& builder) {
  const TensorId dy = builder.outputGradient();
  if (builder.needs(0)) {
    Attributes attributes = builder.attributes();
    attributes.set("shape", builder.inputShape(0));
    builder.set(0, builder.add("ConvInputGrad", {dy, builder.input(1)}, std::move(attributes)));
  }
  parameterGradients(builder, builder.attributes(), builder.input(0), dy);
}

void convTransposeGradient(GradientBuilder& builder) {
  // A Conv would fit extra windows into a large `output_padding`, so give it only what is read.
  const Window window = windowOf(builder);
  Ints pads = window.padsBegin;
  Shape read = window.input;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t overhang = window.overhang(axis);
    pads.push_back(std::max<int64_t>(overhang, 0));
    read[axis] += -overhang >= window.strides[axis] ? overhang : 0;
  }
  TensorId dy = builder.outputGradient();
  if (read != window.input) {
    dy =
        builder.add("Slice", {dy},
                    {{"starts", Ints(read.size())}, {"ends", read}, {"axes", axisRange(2, read.size() + 2)}});
  }
  Attributes attributes = builder.attributes();
  attributes.erase("output_padding");
  attributes.set("pads", std::move(pads));
  if (builder.needs(0)) {
    builder.set(0, builder.add("Conv", {dy, builder.input(1)}, attributes));
  }
  parameterGradients(builder, std::move(attributes), dy, builder.input(0));
}

template <void Resolve(OnnxNode&)> void fromOnnx(OnnxNode& node) {
  resolveKernelShape(node, 1);
  Resolve(node);
}

} // namespace

void convFromOnnx(OnnxNode& node) { fromOnnx<resolveWindow>(node); }

Shape convolvedShape(const OpContext& op, const Shape& image, const Shape& weights) {
  const Window window = windowOf(op);
  const int64_t groups = checkWeights(op, window, weights);
  if (image[1] % groups != 0 || image[1] / groups != weights[1]) {
    fail("the input has {} channels, but weights {} take {} for each of {} groups", image[1],
         toString(weights), weights[1], groups);
  }
  return imageShape(image[0], weights[0], window.output);
}

void addConvolutionOps(OpRegistry& registry) {
  const AttributeDef group = attribute("group", 1);
  const AttributeDef shape = attribute("shape", AttributeKind::Ints);
  registry.add({.name = "Conv",
                .inputs = {2, 3},
                .attributes = windowAttributes({group}),
                .rounding = Rounding::Tiled,
                .fromOnnx = convFromOnnx,
                .infer = inferConv,
                .kernel = convKernel,
                .gradient = convGradient});
  registry.add({.name = "ConvTranspose",
                .inputs = {2, 3},
                .attributes = windowAttributes({group, attribute("output_padding", AttributeKind::Ints)}),
                .rounding = Rounding::Tiled,
                .fromOnnx = fromOnnx<resolveTransposedWindow>,
                .infer = inferConvTranspose,
                .kernel = transposedKernel,
                .gradient = convTransposeGradient});
  registry.add({.name = "ConvInputGrad",
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = windowAttributes({group, shape}),
                .rounding = Rounding::Tiled,
                .infer = inferInputGrad,
                .kernel = transposedKernel});
  registry.add({.name = "ConvWeightGrad",
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = windowAttributes({group, shape}),
                .rounding = Rounding::Tiled,
                .infer = inferWeightGrad,
                .kernel = weightGradKernel});
}

} // namespace graphspec::ops
