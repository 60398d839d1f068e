#include "engine/onnx/export.hpp"

#include "engine/ir/builder.hpp"
#include "engine/ir/domains.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/onnx/contents.hpp"
#include "engine/onnx/function_body.hpp"
#include "engine/onnx/signature.hpp"
#include "engine/onnx/tensor_proto.hpp"
#include "engine/onnx/versions.hpp"
#include "engine/ops/control_flow.hpp"

#include <set>

namespace graphspec {
namespace {

std::string serialize(const onnx::ModelProto& model) {
  if (std::cmp_greater(model.ByteSizeLong(), std::numeric_limits<int>::max())) {
    fail("the model is past Protobuf's limit of 2 GiB for one file");
  }
  return model.SerializeAsString();
}

/// `graph` may be null.
TypeLookup makeTypeLookup(const Graph* graph) {
  return [graph](const std::string& name, bool /*isRequired*/) {
    const TensorId id = graph == nullptr ? TensorId::None : graph->findTensor(name);
    return id == TensorId::None ? TensorType::dynamic() : (*graph)[id].type;
  };
}

/// A negative size in `type` is written as an unknown dimension.
void encodeTensorType(const TensorType& type, onnx::ValueInfoProto& info) {
  auto* proto = info.mutable_type()->mutable_tensor_type();
  proto->set_elem_type(std::to_underlying(type.dtype));
  auto* shape = proto->mutable_shape();
  shape->clear_dim();
  for (const int64_t size : type.shape) {
    auto* dim = shape->add_dim();
    if (size >= 0) {
      dim->set_dim_value(size);
    }
  }
}

void describeValue(const Tensor& tensor, onnx::ValueInfoProto& info) {
  info.set_name(tensor.name);
  if (!tensor.type.isDynamic()) {
    encodeTensorType(tensor.type, info);
  }
}

/// Keeps the declared types of dynamic scan outputs, which decide their shapes after zero iterations.
void declareScanOutputs(const Op& op, onnx::GraphProto& body) {
  const auto count = static_cast<int>(op.attributes.intsOr("scan_types", {}).size());
  for (int index = 0; index < count; ++index) {
    if (const auto type = ops::findDeclaredScanType(op.attributes, static_cast<size_t>(index))) {
      encodeTensorType(*type, *body.mutable_output(body.output_size() - count + index));
    }
  }
}

/// Replaces the ops that ONNX cannot spell as one node.
void expandOps(Graph& graph) {
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    if (op.is("Call")) {
      const auto body = std::make_shared<Graph>(*op.attributes.graph("body"));
      expandOps(*body);
      std::vector<TensorId> results = inlineGraph(graph, body, op.inputs, id);
      for (TensorId& result : results) {
        result = graph[result].type.isDynamic() ? result : Builder(graph, op).add("Identity", {result});
      }
      graph.replaceOp(id, std::span(results).first(op.outputs.size()));
      continue;
    }
    Builder builder(graph, op);
    const TensorId result =
        op.def->expandForExport == nullptr ? TensorId::None : op.def->expandForExport(builder, {graph, op});
    if (result != TensorId::None) {
      graph.replaceOp(id, result);
    }
  }
}

size_t captureCount(const Op& op) {
  return op.attributes.has("captures") ? static_cast<size_t>(op.attributes.integer("captures")) : 0;
}

/// Whether the op is deferred, and has no definition but its function in ONNX.
bool isDeferredFunction(const Graph& graph, const Op& op) {
  return op.def->deferral && graph.registry().find(op.def->domain, op.def->name) == nullptr;
}

/// Returns the first opset from which `def.fromOnnx` is known not to change the meaning of a node.
int getMinExportableOpset(const OpDef& def) {
  static const std::map<std::string_view, int> opsets{{"GlobalLpPool", 2}, {"OneHot", 11}, {"Tile", 6}};
  constexpr int defaultMinOpset = 13;
  const auto found = opsets.find(def.name);
  return found == opsets.end() ? defaultMinOpset : found->second;
}

/// A deferred op keeps its model's spelling, so only what respelling is known to cover can be written.
const OpDef& definitionFor(const Graph& graph, const Op& op) {
  if (!op.def->deferral || isDeferredFunction(graph, op)) {
    return *op.def;
  }
  const OpDef& def = *graph.registry().find(op.def->domain, op.def->name);
  if (def.domain == onnxDomain && def.fromOnnx != nullptr &&
      op.def->deferral->opset < getMinExportableOpset(def)) {
    fail("{} has dynamic inputs, and cannot be exported from opset {}", describe(op),
         op.def->deferral->opset);
  }
  return def;
}

onnx::NodeProto& encodeNode(Graph& graph, const Op& op, onnx::GraphProto& proto) {
  onnx::NodeProto& node = *proto.add_node();
  node.set_name(op.name);
  node.set_op_type(op.def->name);
  node.set_domain(schemaDomain(std::string(op.def->domain)));
  for (const TensorId output : op.outputs) {
    node.add_output(graph[output].name);
  }

  if (isDeferredFunction(graph, op)) {
    for (const auto& [name, value] : op.attributes) {
      addAttribute(node, name, value);
    }
  }
  std::map<size_t, std::string> inputs;
  for (const AttributeDef& declared : definitionFor(graph, op).attributes) {
    const Attribute* value = op.attributes.find(declared.name);
    if (declared.onnxInput && (value != nullptr || !op.def->deferral)) {
      std::string& name = inputs[*declared.onnxInput];
      if (value != nullptr) {
        name = graph.freshName(fmt::format("{}/{}", op.name, declared.name));
        encodeTensor(toOperand(*value, declared.onnxInputType), name, *proto.add_initializer());
      }
    } else if (value != nullptr && !declared.internal && declared.fallback != *value) {
      // Leaving defaults out keeps attributes of later opsets from an earlier one.
      addAttribute(node, declared.name, *value);
    }
  }

  size_t slot = 0;
  for (const TensorId input : std::span(op.inputs).first(op.inputs.size() - captureCount(op))) {
    while (!inputs.try_emplace(slot, input == TensorId::None ? "" : graph[input].name).second) {
      ++slot;
    }
  }
  for (const auto& [index, name] : inputs) {
    while (!name.empty() && std::cmp_less_equal(node.input_size(), index)) {
      node.add_input(std::cmp_equal(node.input_size(), index) ? name : "");
    }
  }
  // ONNX's schema requires a Loop to list its trip count and its condition, even if one is omitted.
  while (op.is("Loop") && node.input_size() < 2) {
    node.add_input("");
  }
  return node;
}

class GraphEncoder {
public:
  /// `captured` has the outer names of a subgraph's last parameters.
  void encode(Graph graph, const Strings& captured, onnx::GraphProto& proto) {
    expandOps(graph);
    std::vector<TensorId> inputs = graph.tensors(TensorKind::Input);
    claimNames(graph, std::span(inputs).last(captured.size()), captured);
    inputs.resize(inputs.size() - captured.size());
    proto.set_name("graph");
    for (const TensorId id : inputs) {
      describeValue(graph[id], *proto.add_input());
    }
    for (const TensorId id : graph.tensors()) {
      const Tensor& tensor = graph[id];
      opsets[""] = std::max(opsets[""], getMinOpset(tensor.type.dtype));
      if (tensor.kind == TensorKind::Buffer) {
        encodeTensor(Array::zeros(tensor.type), tensor.name, *proto.add_initializer());
      } else if (tensor.kind != TensorKind::Input && tensor.value && !tensor.isUnused()) {
        encodeTensor(tensor.value, tensor.name, *proto.add_initializer());
      }
    }
    for (const OpId id : graph.ops()) {
      encodeOp(graph, graph[id], proto);
    }
    for (const TensorId id : graph.anchors()) {
      describeValue(graph[id], *proto.add_output());
    }
  }

  std::map<std::string, int> opsets{{"", defaultOpset}};

private:
  /// ONNX wants a subgraph's own names to differ from all outer ones.
  void claimNames(Graph& graph, std::span<const TensorId> captures, const Strings& captured) {
    for (const TensorId id : graph.tensors()) {
      while (!names_.insert(graph[id].name).second) {
        graph.rename(id, graph.freshName(fmt::format("{}/{}", graph[id].name, names_.size())));
      }
    }
    for (size_t index = 0; index < captures.size(); ++index) {
      if (const TensorId same = graph.findTensor(captured[index]); same != TensorId::None) {
        graph.replaceUses(captures[index], same); // Merging made two captures one.
      } else {
        graph.rename(captures[index], captured[index]);
      }
    }
  }

  void encodeOp(Graph& graph, const Op& op, onnx::GraphProto& proto) {
    const OpDef& def = definitionFor(graph, op);
    int& opset = opsets[schemaDomain(std::string(def.domain))];
    opset = std::max(opset, def.domain == mlDomain ? newestMlOpset : def.since);
    Strings captured;
    for (const TensorId id : std::span(op.inputs).last(captureCount(op))) {
      captured.push_back(graph[id].name);
    }
    onnx::NodeProto& node = encodeNode(graph, op, proto);
    if (def.domain == onnxDomain) {
      opset = std::max(opset, findMinOpset({graph, op}, node));
    }
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.type() == onnx::AttributeProto::GRAPH) {
        encode(*op.attributes.graph(attribute.name()), captured, *attribute.mutable_g());
        declareScanOutputs(op, *attribute.mutable_g());
      }
    }
  }

  std::set<std::string> names_;
};

onnx::ModelProto withInitializers(const Model& model, const NamedArrays& values) {
  onnx::ModelProto proto = *model.contents().proto;
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.clear_initializer();
  for (const SourceValue& source : model.values()) {
    const auto given = values.find(source.name);
    if (given != values.end() || source.initializer) {
      encodeTensor(given != values.end() ? given->second : source.initializer, source.name,
                   *graph.add_initializer());
    }
  }
  embedExternalData(graph, model.contents().path);
  return proto;
}

} // namespace

std::string exportGraph(const Graph& graph) {
  for (const TensorId id : graph.tensors(TensorKind::Input)) {
    if (graph[id].type.isDynamic()) {
      fail("input '{}' is a sequence or an optional, which cannot be exported", graph[id].name);
    }
  }
  onnx::ModelProto model;
  model.set_producer_name("graphspec");
  GraphEncoder encoder;
  encoder.encode(graph, {}, *model.mutable_graph());
  for (const auto& [domain, version] : encoder.opsets) {
    auto* entry = model.add_opset_import();
    entry->set_domain(domain);
    entry->set_version(version);
  }
  model.set_ir_version(getIrVersion(encoder.opsets[""]));
  completeModel(model, makeTypeLookup(&graph));
  return serialize(model);
}

std::string exportWithValues(const Model& model, const NamedArrays& values, const Graph* compiled) {
  onnx::ModelProto proto = withInitializers(model, values);
  onnx::GraphProto& graph = *proto.mutable_graph();
  // Before IR version 4, every initializer had to be an input as well.
  if (proto.ir_version() >= 4) {
    google::protobuf::erase_if(*graph.mutable_input(), [&](const onnx::ValueInfoProto& input) {
      return values.contains(input.name()) && !model.findValue(input.name())->initializer;
    });
  }
  completeModel(proto, makeTypeLookup(compiled));
  return serialize(proto);
}

std::string exportAsBound(const Model& model, const Bindings& bindings, const Strings& outputs,
                          const TypeLookup& lookUpType) {
  if (model.contents().defect) {
    throw Error(*model.contents().defect);
  }
  NamedArrays values = bindings.weights;
  values.insert_range(bindings.constants);
  for (auto& [name, value] : values) {
    value = value ? value : model.findValue(name)->initializer;
  }
  onnx::ModelProto proto = withInitializers(model, values);
  onnx::GraphProto& graph = *proto.mutable_graph();
  if (google::protobuf::erase_if(*graph.mutable_input(),
                                 [&](const auto& input) { return values.contains(input.name()); }) > 0) {
    proto.set_ir_version(std::max<int64_t>(proto.ir_version(), 4));
  }
  // Import accepts nodes in any order, but ONNX requires a topological one.
  graph.clear_node();
  for (const DecodedNode& node : model.contents().nodes) {
    *graph.add_node() = *node.proto;
  }
  embedExternalData(graph, model.contents().path);
  const auto declared = std::exchange(*graph.mutable_output(), {});
  for (const std::string& name : outputs) {
    const auto found =
        std::ranges::find_if(declared, [&](const auto& output) { return output.name() == name; });
    found == declared.end() ? graph.add_output()->set_name(name) : graph.add_output()->CopyFrom(*found);
  }
  completeModel(proto, lookUpType);
  return serialize(proto);
}

} // namespace graphspec
