#pragma once

#include "engine/runtime/plan/steps.hpp"

// The tuned kernels. Each takes an instruction with no empty operand, whose tensors hold floats
// but for indices and scalar doubles. It either emits steps for it, or emits nothing and returns false.
namespace graphspec::runtime {

/// oneDNN generates code for each shape, which pays only from this many multiplications.
inline constexpr int64_t leastLibraryWork = 1 << 15;

/// MatMul and Gemm.
bool emitMatMul(StepBuilder& steps, const Instruction& instruction);
/// LSTM and GRU.
bool emitRecurrent(StepBuilder& steps, const Instruction& instruction);

bool emitConv(StepBuilder& steps, const Instruction& instruction);
/// One whose window is a single pixel.
bool emitPointwiseConv(StepBuilder& steps, const Instruction& instruction);
/// A small one with a group for each channel.
bool emitDepthwiseConv(StepBuilder& steps, const Instruction& instruction);
bool emitUnfoldedConv(StepBuilder& steps, const Instruction& instruction);
/// Conv and ConvInputGrad.
bool emitWinogradConv(StepBuilder& steps, const Instruction& instruction);
/// ConvTranspose and ConvInputGrad.
bool emitTransposedConv(StepBuilder& steps, const Instruction& instruction);
bool emitConvWeightGrad(StepBuilder& steps, const Instruction& instruction);
bool emitAveragePool(StepBuilder& steps, const Instruction& instruction);
/// Also the global one.
bool emitMaxPool(StepBuilder& steps, const Instruction& instruction);
bool emitMaxPoolGrad(StepBuilder& steps, const Instruction& instruction);

/// Of any element type, unlike the others.
bool emitGather(StepBuilder& steps, const Instruction& instruction);

/// ReduceSum, ReduceMean, ReduceSumSquare, ReduceMax, ReduceMin and GlobalAveragePool.
bool emitReduction(StepBuilder& steps, const Instruction& instruction);
/// Softmax, LogSoftmax and SoftmaxGrad.
bool emitSoftmax(StepBuilder& steps, const Instruction& instruction);
/// SoftmaxCrossEntropyLoss and its gradient.
bool emitCrossEntropy(StepBuilder& steps, const Instruction& instruction);

/// LayerNormalization and RMSNormalization.
bool emitLayerNorm(StepBuilder& steps, const Instruction& instruction);
bool emitLayerNormGrad(StepBuilder& steps, const Instruction& instruction);
/// GroupNormalization and InstanceNormalization.
bool emitGroupNorm(StepBuilder& steps, const Instruction& instruction);
/// LRN.
bool emitResponseNorm(StepBuilder& steps, const Instruction& instruction);
bool emitBatchNorm(StepBuilder& steps, const Instruction& instruction);
bool emitBatchNormGrad(StepBuilder& steps, const Instruction& instruction);

/// SgdUpdate, AdamUpdate and Accumulate.
bool emitUpdate(StepBuilder& steps, const Instruction& instruction);
bool emitGradientFactor(StepBuilder& steps, const Instruction& instruction);

} // namespace graphspec::runtime
