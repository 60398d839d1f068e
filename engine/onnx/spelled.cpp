#include "engine/onnx/spelled.hpp"

#include "engine/ir/op_context.hpp"
#include "engine/onnx/contents.hpp"
#include "engine/onnx/function_body.hpp"
#include "engine/onnx/tensor_proto.hpp"

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

namespace graphspec {
namespace {

/// The definition of a single node, which asks nothing of its inputs.
struct SpelledDef : OpDef {
  std::vector<TensorType> results;
};

AttributeKind kindInSchema(const onnx::OpSchema::Attribute& attribute) {
  switch (attribute.type) {
  case onnx::AttributeProto::INT: return AttributeKind::Int;
  case onnx::AttributeProto::FLOAT: return AttributeKind::Real;
  case onnx::AttributeProto::STRING: return AttributeKind::String;
  case onnx::AttributeProto::TENSOR: return AttributeKind::Tensor;
  case onnx::AttributeProto::FLOATS: return AttributeKind::Reals;
  case onnx::AttributeProto::STRINGS: return AttributeKind::Strings;
  default: return AttributeKind::Ints; // No selector can tell the others apart.
  }
}

std::optional<Attribute> scalarDefault(const onnx::OpSchema::Attribute& attribute) {
  switch (attribute.default_value.type()) {
  case onnx::AttributeProto::INT: return attribute.default_value.i();
  case onnx::AttributeProto::FLOAT: return double{attribute.default_value.f()};
  case onnx::AttributeProto::STRING: return attribute.default_value.s();
  default: return std::nullopt;
  }
}

std::vector<AttributeDef> attributesInSchema(const onnx::OpSchema& schema) {
  std::map<std::string_view, AttributeDef> sorted;
  for (const auto& [name, attribute] : schema.attributes()) {
    sorted[name] = {.name = name, .kind = kindInSchema(attribute), .fallback = scalarDefault(attribute)};
  }
  std::vector<AttributeDef> attributes;
  attributes.reserve(sorted.size());
  for (auto& [name, attribute] : sorted) {
    attributes.push_back(std::move(attribute));
  }
  return attributes;
}

class Speller {
public:
  Speller(const Model& model, const DimBindings& dims) : model_(model), dims_(dims) {
    onnx::ModelProto inferred = *model.contents().proto;
    for (onnx::ValueInfoProto& input : *inferred.mutable_graph()->mutable_input()) {
      bindSymbols(input);
    }
    try {
      onnx::shape_inference::InferShapes(inferred);
    } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): the other tensors stay dynamic.
    }
    forEachGraph(*inferred.mutable_graph(), std::bind_front(&Speller::noteTypes, this));
  }

  Graph spell(const DecodedGraph& source, const Strings& captures) {
    Graph graph(standardOps());
    graph.keepAlive(std::make_shared<Model>(model_));
    for (const SourceValue& value : source.values) {
      value.initializer
          ? graph.addValue(value.name, value.isInput ? TensorKind::Weight : TensorKind::Constant,
                           value.initializer)
          : graph.addInput(value.name, typeOf(value.name));
    }
    for (const std::string& name : captures) {
      if (graph.findTensor(name) == TensorId::None) {
        graph.addInput(name, typeOf(name));
      }
    }
    for (const DecodedNode& node : source.nodes) {
      spellNode(node, graph);
    }
    for (const std::string& name : source.outputs) {
      graph.anchor(graph.findTensor(name));
    }
    return graph;
  }

private:
  void bindSymbols(onnx::ValueInfoProto& value) const {
    if (!value.type().tensor_type().has_shape()) {
      return;
    }
    for (auto& dim : *value.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (const auto bound = dims_.find(dim.dim_param()); bound != dims_.end()) {
        dim.set_dim_value(bound->second);
      }
    }
  }

  void noteType(onnx::ValueInfoProto& value) {
    bindSymbols(value);
    const onnx::TypeProto::Tensor& tensor = value.type().tensor_type();
    if (!tensor.has_shape() || tensor.elem_type() == onnx::TensorProto::UNDEFINED) {
      return;
    }
    TensorType type{.dtype = dtypeFromOnnx(tensor.elem_type())};
    for (const auto& dim : tensor.shape().dim()) {
      if (!dim.has_dim_value() || dim.dim_value() < 0) {
        return;
      }
      type.shape.push_back(dim.dim_value());
    }
    types_[value.name()] = std::move(type);
  }

  void noteTypes(onnx::GraphProto& graph) {
    for (auto* values : {graph.mutable_input(), graph.mutable_value_info(), graph.mutable_output()}) {
      std::ranges::for_each(*values, std::bind_front(&Speller::noteType, this));
    }
  }

  [[nodiscard]] TensorType typeOf(const std::string& name) const {
    const auto found = types_.find(name);
    return found == types_.end() ? TensorType::dynamic() : found->second;
  }

  [[nodiscard]] std::shared_ptr<SpelledDef> define(const DecodedNode& node) const {
    const auto def = std::make_shared<SpelledDef>();
    def->name = node.type;
    def->domain = node.domain;
    def->inputs = {.least = 0, .most = node.inputs.size() + node.captures.size()};
    def->outputs = {.least = 1, .most = Arity::many};
    def->anyElementType = true;
    def->takesAnyValue = true;
    def->infer = [](const OpContext& op) { return static_cast<const SpelledDef&>(*op.op().def).results; };
    const auto opset = model_.contents().opsets.find(node.domain);
    if (opset != model_.contents().opsets.end()) {
      if (const auto* schema =
              onnx::OpSchemaRegistry::Schema(node.type, opset->second, schemaDomain(node.domain))) {
        def->attributes = attributesInSchema(*schema);
      }
    }
    return def;
  }

  void spellNode(const DecodedNode& node, Graph& graph) {
    const std::shared_ptr<SpelledDef> def = define(node);
    OpRequest request{.name = graph.findOp(node.name) == OpId::None ? node.name : graph.freshName(node.name),
                      .def = def.get()};
    const auto declare = [&](const std::string& name, Attribute value) {
      const auto known = std::ranges::find(def->attributes, name, &AttributeDef::name);
      (known == def->attributes.end() ? def->attributes.emplace_back(name) : *known).kind = kindOf(value);
      request.attributes.set(name, std::move(value));
    };
    for (const auto& [name, value] : node.attributes) {
      declare(name, value);
    }
    for (const auto& [name, body] : node.graphs) {
      declare(name, std::make_shared<const Graph>(spell(*body, node.captures)));
    }
    for (const Strings* names : {&node.inputs, &node.captures}) {
      for (const std::string& name : *names) {
        request.inputs.push_back(name.empty() ? TensorId::None : graph.findTensor(name));
      }
    }
    for (const std::string& name : node.outputs) {
      request.outputs.push_back(
          name.empty() ? graph.freshName(fmt::format("{}/Output{}", request.name, def->results.size()))
                       : name);
      def->results.push_back(typeOf(name));
    }
    graph.keepAlive(def);
    try {
      graph.addOp(std::move(request));
    } catch (const Error& error) {
      throw nodeError(node, error.what());
    }
  }

  const Model& model_;
  const DimBindings& dims_;
  std::unordered_map<std::string, TensorType> types_;
};

} // namespace

Graph graphAsSpelled(const Model& model, const DimBindings& dims) {
  if (model.contents().defect) {
    throw Error(*model.contents().defect);
  }
  return Speller(model, dims).spell(model.contents(), {});
}

const OpRegistry& standardOps() {
  static const std::vector<onnx::OpSchema> schemas = onnx::OpSchemaRegistry::get_all_schemas_with_history();
  static const OpRegistry registry = [] {
    // An attribute of any version may turn up.
    std::map<std::pair<std::string_view, std::string_view>, OpDef> defs;
    for (const onnx::OpSchema& schema : schemas) {
      const std::string_view domain = schema.domain().empty() ? onnxDomain : schema.domain();
      OpDef& def = defs.try_emplace({schema.Name(), domain}, schema.Name(), domain).first->second;
      for (AttributeDef& attribute : attributesInSchema(schema)) {
        if (def.findAttribute(attribute.name) == nullptr) {
          def.attributes.push_back(std::move(attribute));
        }
      }
    }
    OpRegistry all;
    for (auto& [key, def] : defs) {
      all.add(std::move(def));
    }
    return all;
  }();
  return registry;
}

} // namespace graphspec
