#include "engine/onnx/versions.hpp"

#include "engine/ir/op_def.hpp"
#include "engine/onnx/contents.hpp"

#include <onnx/defs/schema.h>

namespace graphspec {
namespace {

/// Returns the first opset that has the behaviour of `op`, for the changes that a schema's attribute names
/// and type constraints do not show.
int getMinOpsetForBehavior(const OpContext& op) {
  const Attributes& attributes = op.attributes();
  const bool isScatter = op.op().is("ScatterElements") || op.op().is("ScatterND");
  if ((isScatter && attributes.string("reduction") == "mean") ||
      (op.op().is("Gemm") && op.inputType(0).rank() != 2)) {
    return 29;
  }
  if (op.op().is("Mod") && !attributes.flag("fmod") && isFloat(op.inputType(0).dtype)) {
    return 28;
  }
  return defaultOpset;
}

/// Returns whether `parameters` allow the element types of the tensors that are named `names`.
bool acceptsTensorTypes(const std::vector<onnx::OpSchema::FormalParameter>& parameters, const Graph& graph,
                        const google::protobuf::RepeatedPtrField<std::string>& names) {
  for (size_t index = 0; const std::string& name : names) {
    // The last parameter may be variadic. An initializer that encodes an attribute is not in `graph`.
    const auto& types = parameters.at(std::min(index++, parameters.size() - 1)).GetTypes();
    const TensorId id = graph.findTensor(name);
    if (id == TensorId::None || graph[id].type.isDynamic()) {
      continue;
    }
    const std::string typeName = fmt::format("tensor({})", toString(graph[id].type.dtype));
    if (std::ranges::none_of(types, [&](const std::string* type) { return *type == typeName; })) {
      return false;
    }
  }
  return true;
}

bool acceptsNode(const onnx::OpSchema& schema, const Graph& graph, const onnx::NodeProto& node) {
  const auto isDeclared = [&](const auto& attribute) {
    return schema.attributes().contains(attribute.name());
  };
  return std::ranges::all_of(node.attribute(), isDeclared) && node.input_size() <= schema.max_input() &&
         acceptsTensorTypes(schema.inputs(), graph, node.input()) &&
         acceptsTensorTypes(schema.outputs(), graph, node.output());
}

} // namespace

int getIrVersion(int opset) { return opset >= 28 ? 14 : std::clamp(opset - 12, defaultIrVersion, 13); }

int getMinOpset(DType dtype) {
  switch (dtype) {
  case DType::Float4E2M1: return 23;
  case DType::Float8E8M0: return 24;
  case DType::Int2:
  case DType::UInt2: return 25;
  case DType::Float6E2M3:
  case DType::Float6E3M2: return 28;
  default: return defaultOpset;
  }
}

int findMinOpset(const OpContext& op, const onnx::NodeProto& node) {
  const OpDef& def = *op.op().def;
  if (def.deferral) {
    // The input types are unknown until run time, so the op needs the version that its source model had.
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), def.deferral->opset);
    return schema == nullptr ? def.since : schema->since_version();
  }
  const int firstOpset = std::max(def.since, getMinOpsetForBehavior(op));
  for (int opset = firstOpset; opset <= newestOpset; ++opset) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), opset);
    if (schema != nullptr && acceptsNode(*schema, op.graph(), node)) {
      return opset;
    }
  }
  // Import accepts some element types that no opset allows.
  return firstOpset;
}

} // namespace graphspec
