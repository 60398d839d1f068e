#include "engine/onnx/lone_node.hpp"

#include "engine/interpret/interpreter.hpp"
#include "engine/onnx/scope.hpp"
#include "engine/tensor/value.hpp"

#include <ranges>

namespace graphspec {

LoneNode::LoneNode(const Model& opsets, const OpRegistry& registry, const DecodedNode& node,
                   std::span<const Array> values)
    : graph_(registry) {
  const ImportSource source{opsets, &registry, ImportPurpose::Inference};
  const NamedArrays noInputs;
  ImportScope scope(source, noInputs);
  for (const Strings* names : {&node.inputs, &node.captures}) {
    for (const std::string& name : *names) {
      if (!name.empty() && scope.graph().findTensor(name) == TensorId::None) {
        scope.defineConstant(name, values[inputs_.size()]);
      }
      inputs_.push_back(scope.tensorNamed(name));
    }
  }
  scope.importNode(node);
  outputs_ = scope.inputsOf({.inputs = node.outputs});
  graph_ = std::move(scope.graph());
}

std::vector<Array> LoneNode::run(std::span<const Array> values) const {
  std::vector<Array> known(graph_.tensorIdLimit());
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index] != TensorId::None) {
      known[indexOf(inputs_[index])] = values[index];
    }
  }
  const auto valueOf = [&](TensorId id) {
    return known[indexOf(id)] ? known[indexOf(id)] : graph_[id].value;
  };
  for (const OpId id : graph_.ops()) {
    for (size_t index = 0; Array& result : evaluate(graph_, graph_[id], valueOf)) {
      known[indexOf(graph_[id].outputs[index++])] = std::move(result);
    }
  }
  return outputs_ | std::views::transform([&](TensorId id) { return contentsOf(valueOf(id)); }) |
         std::ranges::to<std::vector>();
}

} // namespace graphspec
