#include "engine/ops/stand_in.hpp"

namespace graphspec::ops {

StandIn::StandIn(const OpContext& op, std::string_view type, std::initializer_list<size_t> inputs,
                 DType dtype)
    : graph_(op.graph().registry()) {
  std::vector<TensorId> operands;
  for (const size_t input : inputs) {
    const Tensor& tensor = op.graph()[op.op().inputs[input]];
    operands.push_back(
        graph_.addInput(graph_.freshName(tensor.name), {.dtype = dtype, .shape = tensor.type.shape}));
  }
  const OpId id = graph_.addOp({.name = op.op().name,
                                .def = &graph_.registry().get(type),
                                .inputs = std::move(operands),
                                .attributes = op.attributes(),
                                .outputs = {graph_.freshName(op.op().name)}});
  output_ = graph_[id].outputs[0];
}

Array StandIn::run(const std::vector<Array>& inputs) const {
  const std::array outputs{Array::allocate(graph_[output_].type)};
  runKernel({{graph_, graph_[graph_[output_].producer]}, inputs, outputs, 0});
  return outputs[0];
}

} // namespace graphspec::ops
