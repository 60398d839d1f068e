#include "engine/passes/copy_ops.hpp"

#include <array>

namespace graphspec::passes {

bool isCopyOp(const Graph& graph, const Op& op) {
  constexpr auto copyTypes = std::to_array<std::string_view>(
      {"Cast", "CastLike", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"});
  const auto isFloatTensor = [&](TensorId id) {
    return !graph[id].type.isDynamic() && isFloat(graph[id].type.dtype);
  };
  if (op.inputs.size() != 1 || !op.hasInput(0) || !isFloatTensor(op.inputs[0]) ||
      !isFloatTensor(op.outputs[0])) {
    return false;
  }
  return op.is("Dropout")
             ? !op.attributes.flag("training_mode") || op.attributes.real("ratio") == 0
             : std::ranges::any_of(copyTypes, [&](std::string_view type) { return op.is(type); });
}

TensorId findCopySource(const Graph& graph, TensorId id) {
  for (const Op* op = graph.producerOf(id); op != nullptr && isCopyOp(graph, *op);
       op = graph.producerOf(id)) {
    id = op->inputs[0];
  }
  return id;
}

} // namespace graphspec::passes
