#include "engine/onnx/schema_functions.hpp"

#include "engine/onnx/function_body.hpp"

#include <onnx/defs/schema.h>

#include <set>

namespace graphspec {
namespace {

/// The newest body up to `opset`. Some ops got their first body only in a later one, which means the same.
int bodyVersion(const std::vector<int>& versions, int opset) {
  const auto later = std::ranges::upper_bound(versions, opset);
  return later == versions.begin() ? *later : *std::prev(later);
}

onnx::TypeProto typeProtoOf(const TensorType& type) {
  onnx::TypeProto proto;
  proto.mutable_tensor_type()->set_elem_type(std::to_underlying(type.dtype));
  auto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const int64_t size : type.shape) {
    shape.add_dim()->set_dim_value(size);
  }
  return proto;
}

onnx::FunctionProto functionFor(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                                const std::vector<onnx::TypeProto>& inputs, int opset) {
  onnx::FunctionProto function;
  try {
    schema.Verify(call);
    if (!schema.HasContextDependentFunction()) {
      function = *schema.GetFunction(bodyVersion(schema.function_opset_versions(), opset));
    } else if (!schema.BuildContextDependentFunction(
                   onnx::FunctionBodyBuildContextImpl(call, inputs), function,
                   bodyVersion(schema.context_dependent_function_opset_versions(), opset))) {
      fail("ONNX's function for the op does not take these inputs and attributes");
    }
  } catch (const std::runtime_error& error) {
    fail("{}", error.what());
  }
  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.default_value.has_type()) {
      *function.add_attribute_proto() = attribute.default_value;
    }
  }
  return function;
}

/// The body as a model of its own, whose inputs are the names that the call uses.
Model::Contents decodeCall(Graph& graph, const onnx::FunctionProto& function, const onnx::NodeProto& call,
                           const DecodedNode& node) {
  const auto model = std::make_shared<onnx::ModelProto>();
  graph.keepAlive(model);
  *model->mutable_opset_import() = function.opset_import();
  *model->mutable_graph()->mutable_node() =
      instantiate(function, call, std::bind_front(&Graph::freshName, &graph));
  std::set names(std::from_range, node.inputs);
  names.insert_range(node.captures);
  names.erase("");
  for (const std::string& name : names) {
    onnx::ValueInfoProto& input = *model->mutable_graph()->add_input();
    input.set_name(name);
    *input.mutable_type() = typeProtoOf({});
  }
  return decodeModel(model, "", {});
}

} // namespace

bool importAsFunction(ImportScope& scope, const DecodedNode& node) {
  if (!node.domain.starts_with(onnxDomain) || node.proto == nullptr) {
    return false;
  }
  const int opset = scope.opsetOf(node);
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.type, opset, schemaDomain(node.domain));
  if (schema == nullptr || !(schema->HasFunction() || schema->HasContextDependentFunction())) {
    return false;
  }
  Graph& graph = scope.graph();
  std::vector<onnx::TypeProto> inputs;
  for (const TensorId input : scope.inputsOf(node)) {
    if (input != TensorId::None && graph[input].type.isDynamic()) {
      importDeferred(scope, node, /*random=*/false);
      return true;
    }
    inputs.push_back(input == TensorId::None ? onnx::TypeProto() : typeProtoOf(graph[input].type));
  }
  Model::Contents body =
      decodeCall(graph, functionFor(*schema, *node.proto, inputs, opset), *node.proto, node);
  if (body.defect) {
    throw Error(*body.defect);
  }
  for (DecodedNode& part : body.nodes) {
    if (const auto own = body.opsets.find(part.domain); own != body.opsets.end()) {
      part.opset = own->second;
    }
    scope.importNode(part);
  }
  return true;
}

} // namespace graphspec
