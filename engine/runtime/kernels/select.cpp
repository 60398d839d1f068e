#include "engine/runtime/kernels/select.hpp"

#include "engine/runtime/fusion/attention.hpp"
#include "engine/runtime/fusion/elementwise.hpp"
#include "engine/runtime/kernels/copy.hpp"
#include "engine/runtime/kernels/dynamic.hpp"
#include "engine/runtime/kernels/generic.hpp"
#include "engine/runtime/kernels/matmul.hpp"
#include "engine/runtime/kernels/quantized.hpp"
#include "engine/runtime/kernels/tuned.hpp"

namespace graphspec::runtime {
namespace {

/// Smaller tensors stay row-major, and so on generic kernels if a tuned one needs another layout.
constexpr int64_t leastRearranged = 256;

/// How a kernel lays out an output.
enum class Prefers : uint8_t { RowMajor, ChannelsLast, InputOrder, ReadersOrder };

struct TunedKernel {
  bool (*emit)(StepBuilder&, const Instruction&);
  Prefers layout = Prefers::RowMajor;
};

bool emitAnyConv(StepBuilder& steps, const Instruction& instruction) {
  return emitPointwiseConv(steps, instruction) || emitWinogradConv(steps, instruction) ||
         emitDepthwiseConv(steps, instruction) || emitUnfoldedConv(steps, instruction) ||
         emitConv(steps, instruction);
}

bool emitAnyTransposedConv(StepBuilder& steps, const Instruction& instruction) {
  return emitWinogradConv(steps, instruction) || emitTransposedConv(steps, instruction);
}

bool emitAnyMatMul(StepBuilder& steps, const Instruction& instruction) {
  return emitAttention(steps, instruction) || emitMatMul(steps, instruction);
}

bool isLarge(const Instruction& instruction) {
  return std::ranges::any_of(instruction.inputs,
                             [](const View& input) { return input.elements() >= leastRearranged; });
}

bool holdsFloats(const View& view) {
  return view.dtype == DType::Float ? view.elements() > 0
                                    : view.dtype == DType::Double && view.shape().empty();
}

/// Null unless the op has one and its inputs are of floats or indices. Images must be large too.
const TunedKernel* findTunedKernel(const Instruction& instruction) {
  static const std::map<std::string_view, TunedKernel> kernels{
      {"Accumulate", {emitUpdate}},
      {"AdamUpdate", {emitUpdate}},
      {"AveragePool", {emitAveragePool, Prefers::ChannelsLast}},
      {"BatchNormalization", {emitBatchNorm, Prefers::InputOrder}},
      {"BatchNormalizationGrad", {emitBatchNormGrad, Prefers::ChannelsLast}},
      {"Conv", {emitAnyConv, Prefers::ChannelsLast}},
      {"ConvInputGrad", {emitAnyTransposedConv, Prefers::ChannelsLast}},
      {"ConvTranspose", {emitTransposedConv, Prefers::ChannelsLast}},
      {"ConvWeightGrad", {emitConvWeightGrad}},
      {"GRU", {emitRecurrent}},
      {"Gemm", {emitAnyMatMul, Prefers::ReadersOrder}},
      {"GlobalAveragePool", {emitReduction}},
      {"GlobalMaxPool", {emitMaxPool}},
      {"GradientFactor", {emitGradientFactor}},
      {"GroupNormalization", {emitGroupNorm, Prefers::InputOrder}},
      {"InstanceNormalization", {emitGroupNorm, Prefers::InputOrder}},
      {"LRN", {emitResponseNorm, Prefers::InputOrder}},
      {"LSTM", {emitRecurrent}},
      {"LayerNormalization", {emitLayerNorm}},
      {"LayerNormalizationGrad", {emitLayerNormGrad}},
      {"LogSoftmax", {emitSoftmax}},
      {"MatMul", {emitAnyMatMul, Prefers::ReadersOrder}},
      {"MaxPool", {emitMaxPool, Prefers::ChannelsLast}},
      {"MaxPoolGrad", {emitMaxPoolGrad, Prefers::ChannelsLast}},
      {"RMSNormalization", {emitLayerNorm}},
      {"RMSNormalizationGrad", {emitLayerNormGrad}},
      {"ReduceMax", {emitReduction}},
      {"ReduceMean", {emitReduction}},
      {"ReduceMin", {emitReduction}},
      {"ReduceSum", {emitReduction}},
      {"ReduceSumSquare", {emitReduction}},
      {"SgdUpdate", {emitUpdate}},
      {"Softmax", {emitSoftmax}},
      {"SoftmaxCrossEntropyLoss", {emitCrossEntropy}},
      {"SoftmaxCrossEntropyLossGrad", {emitCrossEntropy}},
      {"SoftmaxGrad", {emitSoftmax}},
  };
  const auto suits = [](const View& input) {
    return holdsFloats(input) || (isInteger(input.dtype) && input.elements() > 0);
  };
  if (instruction.inputs.empty() || instruction.inputs[0].dtype != DType::Float ||
      !std::ranges::all_of(instruction.inputs, suits)) {
    return nullptr;
  }
  const auto found = kernels.find(instruction.type());
  if (found == kernels.end()) {
    return nullptr;
  }
  const Prefers layout = found->second.layout;
  const bool takesImages = layout == Prefers::ChannelsLast || layout == Prefers::InputOrder;
  return takesImages && !isLarge(instruction) ? nullptr : &found->second;
}

/// Null unless the op has one and its inputs are large.
const TunedKernel* findQuantizedKernel(const Instruction& instruction) {
  static const std::map<std::string_view, TunedKernel> kernels{
      {"ConvInteger", {emitQuantizedProduct, Prefers::ChannelsLast}},
      {"DequantizeLinear", {emitQuantize, Prefers::InputOrder}},
      {"DynamicQuantizeLinear", {emitDynamicQuantize, Prefers::InputOrder}},
      {"MatMulInteger", {emitQuantizedProduct}},
      {"QLinearConv", {emitQuantizedProduct, Prefers::ChannelsLast}},
      {"QLinearMatMul", {emitQuantizedProduct}},
      {"QuantizeLinear", {emitQuantize, Prefers::InputOrder}},
  };
  if (!isLarge(instruction) || std::ranges::contains(instruction.inputs, 0, &View::elements)) {
    return nullptr;
  }
  const auto found = kernels.find(instruction.type());
  return found == kernels.end() ? nullptr : &found->second;
}

/// The order in memory of the first input that has the output's axes and repeats no element.
Layout inInputOrder(const Instruction& instruction, const Shape& output) {
  for (const View& input : instruction.inputs) {
    const bool alike =
        instruction.is("Concat") ? input.layout.shape.size() == output.size() : input.shape() == output;
    if (alike && !repeats(input.layout)) {
      return input.layout.isContiguous() ? Layout::dense(output) : packed(output, memoryOrder(input.layout));
    }
  }
  return Layout::dense(output);
}

} // namespace

Layout chooseLayout(const Graph& graph, const Instruction& instruction, const Shape& output) {
  const TunedKernel* quantized = findQuantizedKernel(instruction);
  const TunedKernel* tuned = quantized != nullptr ? quantized : findTunedKernel(instruction);
  const bool follows = isLarge(instruction) && (instruction.op->def->elementwise || instruction.is("Concat"));
  const Prefers preference = tuned != nullptr ? tuned->layout
                             : follows        ? Prefers::InputOrder
                                              : Prefers::RowMajor;
  if (preference == Prefers::InputOrder) {
    return inInputOrder(instruction, output);
  }
  if (preference == Prefers::ReadersOrder) {
    return layoutForTranspose(graph, *instruction.op).value_or(Layout::dense(output));
  }
  return preference == Prefers::ChannelsLast && output.size() > 2 ? channelsLast(output)
                                                                  : Layout::dense(output);
}

void selectKernel(StepBuilder& steps, const Instruction& instruction) {
  if (emitDynamic(steps, instruction)) {
    return;
  }
  const bool isSmallCopy = instruction.op == nullptr && !isLarge(instruction);
  if (!isSmallCopy && emitElementwise(steps, instruction)) {
    return;
  }
  if (instruction.op == nullptr) {
    emitCopy(steps, instruction.inputs[0], instruction.outputs[0]);
    return;
  }
  if (instruction.is("Gather") && emitGather(steps, instruction)) {
    return;
  }
  if (const TunedKernel* quantized = findQuantizedKernel(instruction);
      quantized != nullptr && quantized->emit(steps, instruction)) {
    return;
  }
  const TunedKernel* tuned = findTunedKernel(instruction);
  if (tuned == nullptr || !std::ranges::all_of(instruction.outputs, holdsFloats) ||
      !tuned->emit(steps, instruction)) {
    emitGeneric(steps, instruction);
  }
}

} // namespace graphspec::runtime
