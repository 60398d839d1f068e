#include "engine/ir/callees.hpp"
#include "engine/onnx/scope.hpp"

namespace graphspec {
namespace {

Graph importAlone(const ImportSource& source, const DecodedNode& node, std::span<const Array> values) {
  NamedArrays inputs;
  ImportScope scope(source, inputs);
  Graph& graph = scope.graph();
  auto value = values.begin();
  for (const std::string& name : node.inputs) {
    if (name.empty()) {
      continue;
    }
    if (!value->type().isTensor()) {
      throw nodeError(node,
                      fmt::format("input '{}' is {}, but must be a tensor", name, toString(value->type())));
    }
    const std::string unique = graph.freshName(name);
    scope.define(name, graph.addInput(unique, value->type()));
    inputs[unique] = *value++;
  }
  scope.importNode(node);
  for (const std::string& name : node.outputs) {
    graph.anchor(scope.tensorNamed(name));
  }
  return std::move(graph);
}

void runSpecialized(const KernelContext& call) {
  const std::vector<Array> results =
      call.callees()->callDeferred(*call.op().def, call.inputs(), call.batch());
  for (size_t index = 0; index < results.size(); ++index) {
    call.output(index).assign(results[index]);
  }
}

/// Identity alone among the ops on tensors also takes sequences and optionals.
void passOn(const KernelContext& call) { call.output().assign(call.input(0)); }

} // namespace

void importDeferred(ImportScope& scope, const DecodedNode& node, bool random) {
  // The other attributes can wait for a specialisation, but passes act on this one.
  if (node.attributes.has("captures")) {
    fail("unknown attribute 'captures'");
  }
  DecodedNode named = node;
  for (size_t index = 0; index < named.outputs.size(); ++index) {
    if (named.outputs[index].empty()) {
      named.outputs[index] = scope.graph().freshName(fmt::format("{}/Output{}", node.name, index));
    }
  }
  if (named.outputs.empty()) {
    fail("has no output");
  }
  const auto deferral = std::make_shared<const Deferral>(
      Deferral{.type = node.type,
               .domain = node.domain,
               .opset = scope.opsetOf(node),
               .specialize = std::bind_front(importAlone, scope.source(), std::move(named))});
  const bool isIdentity = node.type == "Identity" && node.inputs.size() == 1 && node.outputs.size() == 1 &&
                          node.attributes.empty();
  const auto def = std::make_shared<const OpDef>(
      OpDef{.name = deferral->type,
            .domain = deferral->domain,
            .since = deferral->opset,
            .random = random,
            .anyElementType = true,
            .takesAnyValue = true,
            .deferral = deferral,
            .infer = [](const OpContext& op) { return std::vector(op.outputCount(), TensorType::dynamic()); },
            .kernel = isIdentity ? passOn : runSpecialized});
  scope.graph().keepAlive(def);
  scope.addAsSpelled(node, *def, scope.inputsOf(node), node.attributes);
}

} // namespace graphspec
