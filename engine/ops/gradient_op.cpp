// ONNX's Gradient op. It only names what to differentiate, and autodiff replaces it after import.

#include "engine/ir/domains.hpp"
#include "engine/ops/define.hpp"
#include "engine/ops/families.hpp"

namespace graphspec::ops {
namespace {

/// Leaves the inputs as the tensors `xs`, and then `y`.
void gradientFromOnnx(OnnxNode& node) {
  const auto tensorNamed = [&](const std::string& name) {
    const TensorId id = node.builder.graph().findTensor(name);
    if (id == TensorId::None) {
      fail("'{}' is not defined before this node", name);
    }
    return id;
  };
  Strings names = node.attributes.strings("xs");
  const size_t sources = names.size();
  if (node.attributes.has("zs")) {
    names.append_range(node.attributes.strings("zs"));
  }
  if (!std::ranges::equal(node.inputs, names, {}, {}, tensorNamed)) {
    fail("its inputs must be the tensors that 'xs' and 'zs' name; differentiating at another point is not "
         "supported");
  }
  node.inputs.resize(sources);
  node.inputs.push_back(tensorNamed(node.attributes.string("y")));
}

std::vector<TensorType> inferGradientOp(const OpContext& op) {
  std::vector<TensorType> types;
  for (size_t input = 0; input < op.inputCount(); ++input) {
    requireType(op, input, Types::Floats);
    types.push_back(op.inputType(input));
  }
  if (op.outputCount() >= op.inputCount()) {
    fail("has {} outputs, but 'xs' names {} tensors", op.outputCount(), op.inputCount() - 1);
  }
  return types;
}

} // namespace

void addGradientOp(OpRegistry& registry) {
  registry.add({.name = "Gradient",
                .domain = trainingDomain,
                .inputs = {1, Arity::many},
                .outputs = {1, Arity::many},
                .attributes = {attribute("xs", AttributeKind::Strings), attribute("y", AttributeKind::String),
                               attribute("zs", AttributeKind::Strings)},
                .fromOnnx = gradientFromOnnx,
                .infer = inferGradientOp,
                .kernel = [](const KernelContext&) {
                  fail("is supported only in the main graph, and cannot decide a shape");
                }});
}

} // namespace graphspec::ops
