#include "engine/onnx/checker.hpp"

#include "engine/ir/op_def.hpp"
#include "engine/onnx/tensor_proto.hpp"

#include <onnx/checker.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <ranges>

namespace graphspec {
namespace {

std::string joinMessageLines(std::string_view message) {
  std::string joined;
  for (const auto line : message | std::views::split('\n')) {
    joined += line.empty() || joined.empty() ? "" : " ";
    joined.append_range(line);
  }
  return joined;
}

/// The checker accepts any op of a custom domain. ONNX Runtime puts two of its fused ops in the default one.
void moveFusedOpsToCustomDomain(onnx::ModelProto& model, int opset) {
  constexpr const char* customDomain = "graphspec.fused";
  onnx::OperatorSetIdProto& entry = *model.add_opset_import();
  entry.set_domain(customDomain);
  entry.set_version(1);
  forEachGraph(*model.mutable_graph(), [&](onnx::GraphProto& graph) {
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      const std::string& type = node.op_type();
      if (node.domain().empty() && (type == "LayerNormalization" || type == "SimplifiedLayerNormalization") &&
          onnx::OpSchemaRegistry::Schema(type, opset) == nullptr) {
        node.set_domain(customDomain);
      }
    }
  });
}

/// The checker stops at its first error, so a missing type would hide all others.
std::optional<CheckerError> findStructureErrorIgnoringTypes(onnx::ModelProto& model) {
  onnx::GraphProto& graph = *model.mutable_graph();
  auto inputs = graph.input();
  auto outputs = graph.output();
  for (auto* values : {graph.mutable_input(), graph.mutable_output()}) {
    for (onnx::ValueInfoProto& value : *values) {
      if (value.type().value_case() == onnx::TypeProto::VALUE_NOT_SET || value.type().has_tensor_type()) {
        onnx::TypeProto::Tensor& type = *value.mutable_type()->mutable_tensor_type();
        type.set_elem_type(std::max<int>(type.elem_type(), onnx::TensorProto::FLOAT));
        type.mutable_shape();
      }
    }
  }
  std::optional<CheckerError> error = findStructureError(model);
  *graph.mutable_input() = std::move(inputs);
  *graph.mutable_output() = std::move(outputs);
  return error;
}

struct FullCheckErrors {
  std::optional<CheckerError> structure;
  std::optional<std::string> inference;
};

FullCheckErrors runFullCheck(const Model& model) {
  const Model::Contents& contents = model.contents();
  onnx::ModelProto proto = *contents.proto;
  embedExternalData(*proto.mutable_graph(), contents.path);
  const auto opset = contents.opsets.find(onnxDomain);
  moveFusedOpsToCustomDomain(proto, opset == contents.opsets.end() ? 0 : opset->second);
  FullCheckErrors errors{.structure = findStructureErrorIgnoringTypes(proto)};
  // Inference functions assume the inputs and attributes that the schema requires.
  if (!errors.structure) {
    errors.inference = inferShapesStrictly(proto);
  }
  return errors;
}

} // namespace

std::optional<CheckerError> findStructureError(const onnx::ModelProto& model) {
  try {
    onnx::checker::check_model(model);
    return std::nullopt;
  } catch (const onnx::checker::ValidationError& error) {
    return CheckerError{.code = std::string(error.code()), .message = joinMessageLines(error.what())};
  } catch (const std::runtime_error& error) {
    return CheckerError{.message = joinMessageLines(error.what())};
  }
}

std::optional<std::string> inferShapesStrictly(onnx::ModelProto& model) {
  try {
    const onnx::ShapeInferenceOptions options(/*check_type_val=*/true, /*strict_mode_val=*/1);
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), options);
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return joinMessageLines(error.what());
  }
}

std::optional<std::string> findAddedCheckerError(const Model& source, const Model& result) {
  const FullCheckErrors errors = runFullCheck(result);
  if (!errors.structure && !errors.inference) {
    return std::nullopt;
  }
  const FullCheckErrors sourceErrors = runFullCheck(source);
  if (errors.structure) {
    const bool isInherited = sourceErrors.structure && sourceErrors.structure->code == errors.structure->code;
    return isInherited ? std::nullopt : std::optional(errors.structure->message);
  }
  // A rewrite can move an inference error to another op, so any such error of `source` excuses it.
  onnx::ModelProto sourceProto = *source.contents().proto;
  const bool isInherited =
      sourceErrors.inference || (sourceErrors.structure && inferShapesStrictly(sourceProto));
  return isInherited ? std::nullopt : errors.inference;
}

} // namespace graphspec
