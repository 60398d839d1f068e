// DeformConv is a convolution whose taps are each moved by an offset and weighted by a mask.
// It reads patches as Conv does, but by interpolation, and multiplies them by the filters.

#include "engine/ops/convolution.hpp"
#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/interpolation.hpp"
#include "engine/ops/matrix.hpp"
#include "engine/ops/widened_gradient.hpp"
#include "engine/ops/window.hpp"

namespace graphspec::ops {
namespace {

/// Which inputs of an op are the offsets and the mask. The image is input 0.
struct Deformation {
  size_t offsets;
  size_t mask;
};
constexpr Deformation ofConv{.offsets = 2, .mask = 4};
constexpr Deformation ofPatches{.offsets = 1, .mask = 2};
constexpr Deformation ofPatchesGrad{.offsets = 2, .mask = 3};

/// Checks the offsets and the mask, and gives [images, channels, taps, outputs].
Shape deformedPatchesShape(const OpContext& op, Deformation inputs) {
  const Shape& image = op.inputShape(0);
  const Window window = slideWindow(op.attributes(), image);
  const int64_t groups = op.attributes().integer("offset_group");
  if (groups < 1 || image[1] % groups != 0) {
    fail("attribute 'offset_group' is {}, which does not divide {} channels", groups, image[1]);
  }
  const int64_t taps = elementCount(window.kernel);
  requireShape(
      op, inputs.offsets,
      imageShape(image[0], elementCount(Ints{groups, taps, std::ssize(window.kernel)}), window.output));
  if (op.hasInput(inputs.mask)) {
    requireShape(op, inputs.mask, imageShape(image[0], groups * taps, window.output));
  }
  return {image[0], image[1], taps, elementCount(window.output)};
}

/// A read is one tap of one output, for the channels of one offset group of one image.
/// Reads are numbered as the mask's elements are.
class DeformedReads {
public:
  DeformedReads(const KernelContext& call, Deformation inputs)
      : window_(slideWindow(call.attributes(), call.inputShape(0))),
        sampler_(window_.input, {}, Surround::Zeros), x_(call.input(0).toDoubles()),
        offsets_(call.input(inputs.offsets).toDoubles()),
        mask_(call.hasInput(inputs.mask) ? call.input(inputs.mask).toDoubles()
                                         : Reals(offsets_.size() / window_.rank(), 1)),
        channels_(call.inputShape(0)[1] / call.attributes().integer("offset_group")),
        pixels_(elementCount(window_.input)), outputs_(elementCount(window_.output)),
        perGroup_(elementCount(window_.kernel) * outputs_), point_(window_.rank()) {}

  template <typename T> void readPatches(T* patches) {
    for (int64_t read = 0; read < std::ssize(mask_); ++read) {
      const Taps& taps = sampler_.at(position(read));
      forEachChannel(read, [&](int64_t plane, int64_t at) {
        patches[at] = static_cast<T>(mask_[read] * weightedSum(taps, x_.data() + plane));
      });
    }
  }

  /// The outputs are the gradients of the image, the offsets and, if there is one, the mask.
  void computeGradients(const Reals& dPatches, std::span<const Array> outputs) {
    std::array gradients{Reals(x_.size()), Reals(offsets_.size()), Reals(mask_.size())};
    for (int64_t read = 0; read < std::ssize(mask_); ++read) {
      const Taps& taps = sampler_.at(position(read));
      forEachChannel(read, [&](int64_t plane, int64_t at) {
        distribute(taps, mask_[read] * dPatches[at], gradients[0].data() + plane);
        gradients[2][read] += dPatches[at] * weightedSum(taps, x_.data() + plane);
      });
      for (size_t axis = 0; axis < window_.rank(); ++axis) {
        const Taps& slopes = sampler_.at(point_, axis);
        forEachChannel(read, [&](int64_t plane, int64_t at) {
          gradients[1][offsetOf(read, axis)] +=
              mask_[read] * dPatches[at] * weightedSum(slopes, x_.data() + plane);
        });
      }
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      store(gradients[index], outputs[index]);
    }
  }

private:
  [[nodiscard]] size_t offsetOf(size_t read, size_t axis) const {
    return (read / outputs_ * window_.rank() + axis) * outputs_ + read % outputs_;
  }

  const Reals& position(int64_t read) {
    int64_t output = read;
    int64_t tap = read / outputs_;
    for (size_t axis = window_.rank(); axis-- > 0;) {
      const int64_t regular = output % window_.output[axis] * window_.strides[axis] +
                              tap % window_.kernel[axis] * window_.dilations[axis] - window_.padsBegin[axis];
      point_[axis] = static_cast<double>(regular) + offsets_[offsetOf(read, axis)];
      output /= window_.output[axis];
      tap /= window_.kernel[axis];
    }
    return point_;
  }

  /// Calls `visit(plane, at)` with the start of each channel in the image, and the read's place in the
  /// patches.
  template <typename Visit> void forEachChannel(int64_t read, const Visit& visit) const {
    const int64_t within = read % perGroup_;
    for (int64_t plane = read / perGroup_ * channels_, end = plane + channels_; plane < end; ++plane) {
      visit(plane * pixels_, plane * perGroup_ + within);
    }
  }

  Window window_;
  PointSampler sampler_;
  Reals x_;
  Reals offsets_;
  Reals mask_;
  /// In an offset group.
  int64_t channels_;
  int64_t pixels_;
  int64_t outputs_;
  int64_t perGroup_;
  Reals point_;
};

std::vector<TensorType> inferDeformConv(const OpContext& op) {
  const DType dtype = requireSameTypes(op, Types::Floats);
  const Shape shape = convolvedShape(op, op.inputShape(0), op.inputShape(1));
  deformedPatchesShape(op, ofConv);
  if (op.hasInput(3)) {
    requireShape(op, 3, {shape[1]});
  }
  return {{dtype, shape}};
}

void deformConvKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const Array patches = Array::allocate({dtypeOf<T>, deformedPatchesShape(wide, ofConv)});
    DeformedReads(wide, ofConv).readPatches(elementsOf<T>(patches));
    const AxisSplit y(wide.outputShape(), 1);
    const int64_t groups = wide.attributes().integer("group");
    const int64_t filters = y.length / groups;
    const int64_t depth = wide.input(1).elements() / y.length;
    T* sums = zeroed<T>(wide.output());
    for (int64_t block = 0; block < y.outer * groups; ++block) {
      addProduct<T>({elementsOf<T>(wide.input(1)) + block % groups * filters * depth, filters, depth},
                    {elementsOf<T>(patches) + block * depth * y.inner, depth, y.inner},
                    {sums + block * filters * y.inner, filters, y.inner});
    }
    addChannelBias<T>(wide, 3);
  });
}

void deformPatchesKernel(const KernelContext& call) {
  Reals patches(call.output().elements());
  DeformedReads(call, ofPatches).readPatches(patches.data());
  store(patches, call.output());
}

std::vector<TensorType> inferDeformPatchesGrad(const OpContext& op) {
  requireShape(op, 1, deformedPatchesShape(op, ofPatchesGrad));
  if (op.outputCount() > 2 && !op.hasInput(3)) {
    fail("has the gradient of a mask, but no mask");
  }
  return {op.inputType(0), op.inputType(2), op.inputType(op.hasInput(3) ? 3 : 2)};
}

void deformConvGradient(GradientBuilder& builder) {
  const Shape patches = deformedPatchesShape(builder, ofConv);
  const Shape weights = builder.inputShape(1);
  const int64_t groups = builder.attributes().integer("group");
  const int64_t depth = weights[1] * patches[2];
  const TensorId dy =
      builder.reshape(builder.outputGradient(), {patches[0], groups, weights[0] / groups, patches[3]});
  Attributes attributes = builder.attributes();
  attributes.erase("group");
  std::vector inputs{builder.input(0), builder.input(ofConv.offsets)};
  if (builder.hasInput(ofConv.mask)) {
    inputs.push_back(builder.input(ofConv.mask));
  }

  if (builder.needs(1)) {
    const TensorId read = builder.reshape(builder.add("DeformPatches", inputs, attributes),
                                          {patches[0], groups, depth, patches[3]});
    builder.set(
        1, builder.reshape(builder.add("Einsum", {dy, read}, {{"equation", "ngfo,ngdo->gfd"}}), weights));
  }
  if (builder.needs(3)) {
    builder.set(3, builder.reshape(builder.add("Einsum", {dy}, {{"equation", "ngfo->gf"}}), {weights[0]}));
  }
  const std::array<size_t, 3> sampled{0, ofConv.offsets, ofConv.mask};
  if (std::ranges::none_of(sampled, [&](size_t input) { return builder.needs(input); })) {
    return;
  }
  const TensorId filters = builder.reshape(builder.input(1), {groups, weights[0] / groups, depth});
  const TensorId dPatches = builder.add("Einsum", {dy, filters}, {{"equation", "ngfo,gfd->ngdo"}});
  inputs.insert(inputs.begin() + 1, builder.reshape(dPatches, patches));
  const std::vector<TensorId> gradients =
      builder.addMany("DeformPatchesGrad", "DeformPatchesGrad", inputs, attributes, inputs.size() - 1);
  for (size_t index = 0; index < gradients.size(); ++index) {
    if (builder.needs(sampled[index])) {
      builder.set(sampled[index], gradients[index]);
    }
  }
}

} // namespace

void addDeformConvOps(OpRegistry& registry) {
  const AttributeDef offsetGroup = attribute("offset_group", 1);
  registry.add({.name = "DeformConv",
                .since = 19,
                .inputs = {3, 5},
                .attributes = windowAttributes({attribute("group", 1), offsetGroup}),
                .rounding = Rounding::Interpolated,
                .fromOnnx = convFromOnnx,
                .infer = inferDeformConv,
                .kernel = deformConvKernel,
                .gradient = buildWidenedGradient<deformConvGradient>});
  registry.add({.name = "DeformPatches",
                .domain = graphspecDomain,
                .inputs = {2, 3},
                .attributes = windowAttributes({offsetGroup}),
                .infer = [](const OpContext& op) -> std::vector<TensorType> {
                  return {{requireSameTypes(op, Types::Floats), deformedPatchesShape(op, ofPatches)}};
                },
                .kernel = deformPatchesKernel});
  registry.add(
      {.name = "DeformPatchesGrad",
       .domain = graphspecDomain,
       .inputs = {3, 4},
       .outputs = {2, 3},
       .attributes = windowAttributes({offsetGroup}),
       .infer = inferDeformPatchesGrad,
       .kernel = [](const KernelContext& call) {
         DeformedReads(call, ofPatchesGrad).computeGradients(call.input(1).toDoubles(), call.outputs());
       }});
}

} // namespace graphspec::ops
