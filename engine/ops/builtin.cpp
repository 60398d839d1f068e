#include "engine/ops/builtin.hpp"

#include "engine/ops/families.hpp"

namespace graphspec {

const OpRegistry& builtinOps() {
  static const OpRegistry builtin = [] {
    OpRegistry registry;
    // Elementwise ops, reductions and views.
    ops::addActivationOps(registry);
    ops::addArithmeticOps(registry);
    ops::addCastOps(registry);
    ops::addCumulativeOps(registry);
    ops::addGenerateOps(registry);
    ops::addLogicOps(registry);
    ops::addPadOps(registry);
    ops::addReduceOps(registry);
    ops::addRepeatOps(registry);
    ops::addReshapeOps(registry);
    ops::addSelectOps(registry);
    ops::addSliceOps(registry);
    ops::addTransposeOps(registry);
    ops::addUnaryOps(registry);

    // Layers.
    ops::addBatchNormOps(registry);
    ops::addConvolutionOps(registry);
    ops::addGatherOps(registry);
    ops::addLayerNormOps(registry);
    ops::addLossOps(registry);
    ops::addMatMulOps(registry);
    ops::addPlainNormOps(registry);
    ops::addPoolingOps(registry);
    ops::addRandomOps(registry);
    ops::addRecurrentOps(registry);
    ops::addSoftmaxOps(registry);
    ops::addTopKOp(registry);

    // Images, signals and linear algebra.
    ops::addDeformConvOps(registry);
    ops::addDeterminantOps(registry);
    ops::addEinsumOp(registry);
    ops::addGridSampleOps(registry);
    ops::addImageDecoderOp(registry);
    ops::addRegionPoolingOps(registry);
    ops::addResizeOps(registry);
    ops::addSpectrumOps(registry);
    ops::addTimeAxisOps(registry);
    ops::addUnwindowOps(registry);

    // Quantised numbers, text, and ONNX's other domains.
    ops::addDequantizePackedOp(registry);
    ops::addFeatureOps(registry);
    ops::addGradientOp(registry);
    ops::addNGramOp(registry);
    ops::addOptimizerStepOps(registry);
    ops::addQuantizeOps(registry);
    ops::addQuantizedProductOps(registry);
    ops::addRegexMatchOp(registry);
    ops::addStringOps(registry);
    ops::addTreeEnsembleOp(registry);

    // Subgraphs and dynamic values.
    ops::addControlFlowOps(registry);
    ops::addDataDependentOps(registry);
    ops::addSequenceOps(registry);
    ops::addSuppressionOp(registry);

    // What passes add.
    ops::addTransportOps(registry);
    ops::addUpdateOps(registry);

    return registry;
  }();
  return builtin;
}

} // namespace graphspec
