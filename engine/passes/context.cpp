#include "engine/passes/context.hpp"

namespace graphspec::passes {

const Array* PassContext::constantValue(TensorId id) const {
  const Tensor& tensor = graph[id];
  const bool fixed = tensor.kind == TensorKind::Constant ||
                     (tensor.kind == TensorKind::Weight && !isTraining() && options().constantWeights);
  return fixed && !tensor.pinned ? &tensor.value : nullptr;
}

std::string PassContext::whyNotConstant(TensorId id) const {
  const Tensor& tensor = graph[id];
  if (tensor.kind == TensorKind::Weight) {
    return fmt::format("{} is a weight, and {}", tensor.name,
                       isTraining() ? "the model is being trained" : "constant_weights is off");
  }
  return tensor.kind == TensorKind::Constant ? whyObserved(tensor) : tensor.name + " is not constant";
}

std::string whyObserved(const Tensor& tensor) {
  return fmt::format("{} {}", tensor.name,
                     tensor.anchored ? "is an anchor" : "must stay as it is for autodiff");
}

} // namespace graphspec::passes
