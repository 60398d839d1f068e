#include "engine/onnx/plain_model.hpp"

#include "engine/onnx/function_body.hpp"
#include "engine/onnx/tensor_proto.hpp"

#include <ranges>

namespace graphspec {
namespace {

void encodeDeclared(const std::string& name, const DeclaredType& declared, onnx::ValueInfoProto& info) {
  info.set_name(name);
  if (!declared.dtype) {
    return;
  }
  onnx::TypeProto* type = info.mutable_type();
  type = declared.container.optional ? type->mutable_optional_type()->mutable_elem_type() : type;
  type = declared.container.sequence ? type->mutable_sequence_type()->mutable_elem_type() : type;
  type->mutable_tensor_type()->set_elem_type(std::to_underlying(*declared.dtype));
  if (!declared.dims) {
    return;
  }
  onnx::TensorShapeProto& shape = *type->mutable_tensor_type()->mutable_shape();
  for (const auto& [size, symbol] : *declared.dims) {
    auto& dim = *shape.add_dim();
    if (size) {
      dim.set_dim_value(*size);
    } else if (!symbol.empty()) {
      dim.set_dim_param(symbol);
    }
  }
}

void encodePlainGraph(const DecodedGraph& graph, bool nested, onnx::GraphProto& proto);

void encodePlainNode(const DecodedNode& node, onnx::NodeProto& proto) {
  proto.set_op_type(node.type);
  proto.set_domain(schemaDomain(node.domain));
  proto.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
  proto.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
  if (node.name != nameOf(proto)) {
    proto.set_name(node.name);
  }
  for (const auto& [name, value] : node.attributes) {
    addAttribute(proto, name, value);
  }
  for (const auto& [name, body] : node.graphs) {
    encodePlainGraph(*body, true, *addAttribute(proto, name, Subgraph()).mutable_g());
  }
}

void encodePlainGraph(const DecodedGraph& graph, bool nested, onnx::GraphProto& proto) {
  proto.set_name("g");
  for (const SourceValue& value : graph.values) {
    if (value.isInput) {
      encodeDeclared(value.name, statedTypeOf(value, nested), *proto.add_input());
    }
    if (value.initializer) {
      encodeTensor(value.initializer, value.name, *proto.add_initializer());
    }
  }
  for (const DecodedNode& node : graph.nodes) {
    encodePlainNode(node, *proto.add_node());
  }
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    encodeDeclared(graph.outputs[index], graph.declaredOutputs[index], *proto.add_output());
  }
}

} // namespace

std::vector<Dim> dimsOf(const Shape& shape) {
  return shape | std::views::transform([](int64_t size) { return Dim{.size = size}; }) |
         std::ranges::to<std::vector<Dim>>();
}

bool isTypeAttribute(const DecodedNode& node, std::string_view name) {
  return node.type == "Optional" && name == "type" &&
         kindOf(*node.attributes.find(name)) == AttributeKind::String;
}

DeclaredType statedTypeOf(const SourceValue& value, bool inSubgraph) {
  const bool untyped = inSubgraph && value.dtype == DType::Float && !value.dims && !value.container;
  return untyped ? DeclaredType() : value.declared();
}

PlainModel plainFormOf(const Model& model) {
  const Model::Contents& contents = model.contents();
  if (contents.defect) {
    throw Error(*contents.defect);
  }
  PlainModel plain{{contents}, contents.proto->ir_version(), contents.opsets};
  plain.valueIndex.clear();
  for (DecodedNode& node : plain.nodes) {
    node.proto = nullptr;
  }
  return plain;
}

void encodeModel(const PlainModel& plain, onnx::ModelProto& proto) {
  proto.set_ir_version(plain.irVersion);
  for (const auto& [domain, version] : plain.opsets) {
    onnx::OperatorSetIdProto& entry = *proto.add_opset_import();
    entry.set_domain(schemaDomain(domain));
    entry.set_version(version);
  }
  encodePlainGraph(plain, false, *proto.mutable_graph());
}

Model Model::build(const PlainModel& plain) {
  auto proto = std::make_shared<onnx::ModelProto>();
  encodeModel(plain, *proto);
  return Model(std::make_shared<Contents>(decodeModel(std::move(proto), "", {})));
}

} // namespace graphspec
