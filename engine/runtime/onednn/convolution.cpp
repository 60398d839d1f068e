// Convolutions, their gradients and average pooling. Images are channels-last.

#include "engine/ops/window.hpp"
#include "engine/runtime/fusion/elementwise.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/tuned.hpp"
#include "engine/runtime/onednn/primitive.hpp"

namespace graphspec::runtime {
namespace {

using onednn::cpu;
using onednn::Format;
using onednn::plannedScratch;

constexpr dnnl::algorithm direct = dnnl::algorithm::convolution_direct;

Format imageFormat(const Shape& shape) { return onednn::formatOf(channelsLast(shape)); }

/// oneDNN takes at most three axes. Its offsets have 32 bits, which a stride, a gap or a pad far
/// longer than the image can overflow.
bool libraryTakes(const ops::Window& window) {
  constexpr int64_t alwaysSafe = 1024;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    if (std::max({window.strides[axis], window.dilations[axis], window.padsBegin[axis],
                  window.padsEnd[axis]}) > std::max(window.input[axis], alwaysSafe)) {
      return false;
    }
  }
  return window.rank() <= 3;
}

/// oneDNN counts the gaps between taps.
Ints gapsOf(const ops::Window& window) {
  Ints gaps = window.dilations;
  std::ranges::for_each(gaps, [](int64_t& gap) { --gap; });
  return gaps;
}

/// One convolution from `x` to `y`, whichever of the three tensors the instruction computes.
class Convolution {
public:
  Convolution(const StepBuilder& steps, const Instruction& instruction, const View& x, const View& weights,
              const View& y)
      : window_(ops::windowOf({steps.graph(), *instruction.op})), x_(x.shape()), weights_(weights.shape()),
        y_(y.shape()), isLarge_(y.elements() >= leastLibraryWork / (weights.elements() / y_[1])) {
    if (const int64_t groups = instruction.attributes().integer("group"); groups > 1) {
      weights_[0] /= groups;
      weights_.insert(weights_.begin(), groups);
    }
  }

  [[nodiscard]] bool suitsLibrary() const { return isLarge_ && libraryTakes(window_); }

  [[nodiscard]] dnnl::convolution_forward::primitive_desc forward(dnnl::prop_kind kind, bool hasBias) const {
    return describe<dnnl::convolution_forward>(
        std::tuple(kind, direct, imageFormat(x_), onednn::anyFormat(weights_),
                   hasBias ? onednn::formatOf(Layout::dense({y_[1]})) : Format()));
  }

  template <typename Backward> [[nodiscard]] Backward::primitive_desc backward() const {
    const auto hint = forward(dnnl::prop_kind::forward_training, false);
    return hint ? describe<Backward>(std::tuple(direct, imageFormat(x_), onednn::anyFormat(weights_)), hint)
                : typename Backward::primitive_desc();
  }

  /// Row-major weights, with an axis for the groups if there are several.
  [[nodiscard]] View grouped(const View& weights) const { return *weights.reshaped(weights_); }

  [[nodiscard]] View pack(StepBuilder& steps, const View& weights, const Format& format) const {
    return onednn::packWeights(steps, grouped(dense(steps, weights)), format);
  }

private:
  template <typename Primitive, typename Leading, typename... Hint>
  [[nodiscard]] Primitive::primitive_desc describe(const Leading& leading, const Hint&... hint) const {
    return std::apply(
        [&](const auto&... first) {
          return typename Primitive::primitive_desc(cpu(), first..., imageFormat(y_), window_.strides,
                                                    gapsOf(window_), window_.padsBegin, window_.padsEnd,
                                                    hint..., plannedScratch(), /*allow_empty=*/true);
        },
        leading);
  }

  ops::Window window_;
  Shape x_;
  Shape weights_;
  Shape y_;
  bool isLarge_;
};

/// Emits a primitive whose result, in the role `role`, is the image `output`.
void emitToImage(StepBuilder& steps, const dnnl::primitive_desc_base& description,
                 std::vector<onednn::Argument> arguments, int role, const View& output) {
  StagedOutputs outputs(steps);
  arguments.push_back({role, outputs.image(output)});
  onednn::emitPrimitive(steps, description, std::move(arguments));
  outputs.copyOut();
}

} // namespace

bool emitConv(StepBuilder& steps, const Instruction& instruction) {
  const View& x = instruction.inputs[0];
  const View& weights = instruction.inputs[1];
  const View bias = instruction.inputOrNone(2);
  const Convolution convolution(steps, instruction, x, weights, instruction.outputs[0]);
  if (!convolution.suitsLibrary()) {
    return false;
  }
  const auto description = convolution.forward(dnnl::prop_kind::forward_inference, !!bias);
  if (!onednn::isFast(description)) {
    return false;
  }
  emitToImage(steps, description,
              {{DNNL_ARG_SRC, image(steps, x)},
               {DNNL_ARG_WEIGHTS, convolution.pack(steps, weights, description.weights_desc())},
               {DNNL_ARG_BIAS, dense(steps, bias)}},
              DNNL_ARG_DST, instruction.outputs[0]);
  return true;
}

bool emitTransposedConv(StepBuilder& steps, const Instruction& instruction) {
  const View& dy = instruction.inputs[0];
  const View& weights = instruction.inputs[1];
  const View& dx = instruction.outputs[0];
  const Convolution convolution(steps, instruction, dx, weights, dy);
  if (!convolution.suitsLibrary()) {
    return false;
  }
  const auto description = convolution.backward<dnnl::convolution_backward_data>();
  if (!onednn::isFast(description)) {
    return false;
  }
  emitToImage(steps, description,
              {{DNNL_ARG_DIFF_DST, image(steps, dy)},
               {DNNL_ARG_WEIGHTS, convolution.pack(steps, weights, description.weights_desc())}},
              DNNL_ARG_DIFF_SRC, dx);
  if (instruction.hasInput(2)) {
    Formula formula(steps, dx.shape());
    formula.store(dx, formula.add(formula.load(dx), formula.load(perChannel(instruction.inputs[2], dx))));
    emitFused(steps, std::move(formula));
  }
  return true;
}

bool emitConvWeightGrad(StepBuilder& steps, const Instruction& instruction) {
  const View& dy = instruction.inputs[0];
  const View& x = instruction.inputs[1];
  const Convolution convolution(steps, instruction, x, instruction.outputs[0], dy);
  if (!convolution.suitsLibrary()) {
    return false;
  }
  const auto description = convolution.backward<dnnl::convolution_backward_weights>();
  if (!onednn::isFast(description)) {
    return false;
  }
  const View packed = onednn::scratchFor(steps, description.diff_weights_desc());
  onednn::emitPrimitive(steps, description,
                        {{DNNL_ARG_SRC, image(steps, x)},
                         {DNNL_ARG_DIFF_DST, image(steps, dy)},
                         {DNNL_ARG_DIFF_WEIGHTS, packed}});
  const View gradient = convolution.grouped(instruction.outputs[0]);
  onednn::emitReorder(steps, packed, description.diff_weights_desc(), gradient,
                      onednn::formatOf(gradient.layout));
  return true;
}

bool emitAveragePool(StepBuilder& steps, const Instruction& instruction) {
  const View& x = instruction.inputs[0];
  const View& y = instruction.outputs[0];
  const ops::Window window = ops::windowOf({steps.graph(), *instruction.op});
  // oneDNN has no notion of the windows that `ceil_mode` adds, or of those that hold only padding.
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    if (window.overhang(axis) > window.padsEnd[axis] || window.dilations[axis] > 1 ||
        std::max(window.padsBegin[axis], window.padsEnd[axis]) >= window.kernel[axis]) {
      return false;
    }
  }
  if (!libraryTakes(window) || x.elements() < leastLibraryWork) {
    return false;
  }
  const dnnl::pooling_forward::primitive_desc description(
      cpu(), dnnl::prop_kind::forward_inference,
      instruction.attributes().flag("count_include_pad") ? dnnl::algorithm::pooling_avg_include_padding
                                                         : dnnl::algorithm::pooling_avg_exclude_padding,
      imageFormat(x.shape()), imageFormat(y.shape()), window.strides, window.kernel, gapsOf(window),
      window.padsBegin, window.padsEnd, plannedScratch(), /*allow_empty=*/true);
  if (!onednn::isFast(description)) {
    return false;
  }
  emitToImage(steps, description, {{DNNL_ARG_SRC, image(steps, x)}}, DNNL_ARG_DST, y);
  return true;
}

} // namespace graphspec::runtime
