#pragma once

#include "engine/ir/op_def.hpp"

// Each source file of this folder defines one family of ops and adds it to the registry.
namespace graphspec::ops {

void addActivationOps(OpRegistry& registry);
void addArithmeticOps(OpRegistry& registry);
void addCastOps(OpRegistry& registry);
void addCumulativeOps(OpRegistry& registry);
void addGenerateOps(OpRegistry& registry);
void addLogicOps(OpRegistry& registry);
void addPadOps(OpRegistry& registry);
void addReduceOps(OpRegistry& registry);
void addRepeatOps(OpRegistry& registry);
void addReshapeOps(OpRegistry& registry);
void addSelectOps(OpRegistry& registry);
void addSliceOps(OpRegistry& registry);
void addTransposeOps(OpRegistry& registry);
void addUnaryOps(OpRegistry& registry);

void addBatchNormOps(OpRegistry& registry);
void addConvolutionOps(OpRegistry& registry);
void addGatherOps(OpRegistry& registry);
void addLayerNormOps(OpRegistry& registry);
void addLossOps(OpRegistry& registry);
void addMatMulOps(OpRegistry& registry);
void addPlainNormOps(OpRegistry& registry);
void addPoolingOps(OpRegistry& registry);
void addRandomOps(OpRegistry& registry);
void addRecurrentOps(OpRegistry& registry);
void addSoftmaxOps(OpRegistry& registry);
void addTopKOp(OpRegistry& registry);

void addDeformConvOps(OpRegistry& registry);
void addDeterminantOps(OpRegistry& registry);
void addEinsumOp(OpRegistry& registry);
void addGridSampleOps(OpRegistry& registry);
void addImageDecoderOp(OpRegistry& registry);
void addRegionPoolingOps(OpRegistry& registry);
void addResizeOps(OpRegistry& registry);
void addSpectrumOps(OpRegistry& registry);
void addTimeAxisOps(OpRegistry& registry);
void addUnwindowOps(OpRegistry& registry);

void addDequantizePackedOp(OpRegistry& registry);
void addFeatureOps(OpRegistry& registry);
void addGradientOp(OpRegistry& registry);
void addNGramOp(OpRegistry& registry);
void addOptimizerStepOps(OpRegistry& registry);
void addQuantizeOps(OpRegistry& registry);
void addQuantizedProductOps(OpRegistry& registry);
void addRegexMatchOp(OpRegistry& registry);
void addStringOps(OpRegistry& registry);
void addTreeEnsembleOp(OpRegistry& registry);

void addTransportOps(OpRegistry& registry);
void addControlFlowOps(OpRegistry& registry);
void addDataDependentOps(OpRegistry& registry);
void addSequenceOps(OpRegistry& registry);
void addSuppressionOp(OpRegistry& registry);

void addUpdateOps(OpRegistry& registry);

} // namespace graphspec::ops
