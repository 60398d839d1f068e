#include "engine/ops/softmax.hpp"
#include "engine/passes/copy_ops.hpp"
#include "engine/passes/patterns/patterns.hpp"

namespace graphspec::passes {
namespace {

/// Returns the NllGrad that alone computes `gradient`, directly or through copy ops, or null.
const Op* findSoleNllGrad(const Rewriter& rewriter, TensorId gradient) {
  const Op* op = rewriter.graph().producerOf(gradient);
  while (op != nullptr && isCopyOp(rewriter.graph(), *op)) {
    if (rewriter.soleProducer(gradient, op->def->name) == nullptr) {
      return nullptr;
    }
    gradient = op->inputs[0];
    op = rewriter.graph().producerOf(gradient);
  }
  return rewriter.soleProducer(gradient, "NllGrad");
}

} // namespace

void fuseSoftmaxNllGrad(Rewriter& rewriter, const Op& op) {
  const Op* nllGrad = op.is("SoftmaxGrad") ? findSoleNllGrad(rewriter, op.inputs[0]) : nullptr;
  if (nllGrad == nullptr) {
    return;
  }
  Graph& graph = rewriter.graph();
  const TensorId probabilities = nllGrad->inputs[1];
  if (nllGrad->attributes.flag("inputIsLogProbability") ||
      findCopySource(graph, probabilities) != op.inputs[1]) {
    rewriter.refuse(op,
                    "{} is not fused with {}: the Nll does not read the Softmax's result as probabilities",
                    op.name, nllGrad->name);
    return;
  }
  const TensorType type = rewriter.typeOf(op.outputs[0]);
  if (const ops::AxisSplit split = ops::getSoftmaxAxes({graph, op});
      split.inner != 1 || split.length != rewriter.typeOf(probabilities).shape.back()) {
    rewriter.refuse(op, "{} is not fused with {}: the Softmax's axis is not the axis of the classes", op.name,
                    nllGrad->name);
    return;
  }
  rewriter.apply("softmax_nll_grad/fuse", op, [&] {
    // The fused op has the NllGrad's inputs, so it takes that op's placement.
    const std::string nllName = nllGrad->name.substr(0, nllGrad->name.rfind('/'));
    Builder builder(graph, nllName, nllGrad->annotations, nllGrad->section, nllGrad->id);
    const TensorId fused = builder.add("SoftmaxNllGrad", nllGrad->inputs, nllGrad->attributes);
    rewriter.replace(op, builder.cast(builder.reshape(fused, type.shape), type.dtype));
  });
}

} // namespace graphspec::passes
