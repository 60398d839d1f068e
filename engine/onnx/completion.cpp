#include "engine/onnx/completion.hpp"

#include "engine/onnx/checker.hpp"
#include "engine/onnx/tensor_proto.hpp"

#include <onnx/shape_inference/implementation.h>

namespace graphspec {
namespace {

bool isTypeComplete(const onnx::ValueInfoProto& value) {
  const onnx::TypeProto& type = value.type();
  return type.has_tensor_type() ? type.tensor_type().elem_type() != onnx::TensorProto::UNDEFINED &&
                                      type.tensor_type().has_shape()
                                : type.value_case() != onnx::TypeProto::VALUE_NOT_SET;
}

/// Clears each size in `type` that differs from `actual`. Returns whether the two types agreed.
bool clearConflictingSizes(onnx::TypeProto& type, const TensorType& actual) {
  if (!actual.isTensor() || !type.tensor_type().has_shape()) {
    return true;
  }
  auto& dims = *type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  if (std::cmp_not_equal(dims.size(), actual.rank())) {
    return false;
  }
  bool agrees = type.tensor_type().elem_type() == std::to_underlying(actual.dtype);
  for (size_t axis = 0; auto& dim : dims) {
    if (const int64_t size = actual.shape[axis++]; dim.has_dim_value() && dim.dim_value() != size) {
      dim.clear_value();
      agrees = false;
    }
  }
  return agrees;
}

/// Takes no size from `actual`, because sizes may depend on the inputs.
void declareElementTypeAndRank(onnx::TypeProto& type, const TensorType& actual) {
  if (actual.kind == ValueKind::Sequence) {
    type.mutable_sequence_type()->mutable_elem_type()->mutable_tensor_type()->set_elem_type(
        std::to_underlying(actual.dtype));
  } else if (actual.isTensor()) {
    type.mutable_tensor_type()->set_elem_type(std::to_underlying(actual.dtype));
    onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
    while (std::cmp_less(shape.dim_size(), actual.rank())) {
      shape.add_dim();
    }
  }
}

/// Inference makes up a symbol for each unknown size, which is no part of the model's interface.
void clearGeneratedSymbols(onnx::TypeProto& type) {
  if (type.has_sequence_type()) {
    clearGeneratedSymbols(*type.mutable_sequence_type()->mutable_elem_type());
  } else if (type.has_optional_type()) {
    clearGeneratedSymbols(*type.mutable_optional_type()->mutable_elem_type());
  } else if (type.tensor_type().has_shape()) {
    for (auto& dim : *type.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (dim.dim_param().starts_with("unk__")) {
        dim.clear_value();
      }
    }
  }
}

/// Returns whether `lookUpType` agrees with the inferred type.
bool completeInferredOutput(onnx::ValueInfoProto& output, const TypeLookup& lookUpType) {
  if (!isTypeComplete(output)) {
    declareElementTypeAndRank(*output.mutable_type(), lookUpType(output.name(), true));
    return true;
  }
  clearGeneratedSymbols(*output.mutable_type());
  return clearConflictingSizes(*output.mutable_type(), lookUpType(output.name(), false));
}

/// Inference leaves an output untyped if no node produces it.
void copyTypesOfForwardedValues(onnx::GraphProto& graph) {
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) {
    const auto hasName = [&](const auto& value) { return value.name() == output.name(); };
    if (isTypeComplete(output)) {
      continue;
    }
    if (const auto input = std::ranges::find_if(graph.input(), hasName); input != graph.input().end()) {
      *output.mutable_type() = input->type();
    } else if (const auto tensor = std::ranges::find_if(graph.initializer(), hasName);
               tensor != graph.initializer().end()) {
      onnx::TypeProto::Tensor& type = *output.mutable_type()->mutable_tensor_type();
      type.set_elem_type(tensor->data_type());
      onnx::TensorShapeProto& shape = *type.mutable_shape();
      for (const int64_t size : tensor->dims()) {
        shape.add_dim()->set_dim_value(size);
      }
    }
  }
}

/// Returns whether strict inference succeeded and `lookUpType` agrees with it on the outputs.
bool inferOutputTypes(onnx::ModelProto& model, const TypeLookup& lookUpType) {
  onnx::GraphProto& graph = *model.mutable_graph();
  copyTypesOfForwardedValues(graph);
  const auto declaredOutputs = graph.output();
  bool isConsistent = !inferShapesStrictly(model);
  if (!isConsistent) {
    try {
      onnx::shape_inference::InferShapes(model);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the engine reports an invalid model.
    }
  }
  for (int index = 0; index < graph.output_size(); ++index) {
    if (isTypeComplete(declaredOutputs[index])) {
      *graph.mutable_output(index) = declaredOutputs[index];
    } else {
      isConsistent &= completeInferredOutput(*graph.mutable_output(index), lookUpType);
    }
  }
  return isConsistent;
}

int getMinIrVersion(int64_t elementType) {
  switch (elementType) {
  case onnx::TensorProto::BFLOAT16: return 4;
  case onnx::TensorProto::FLOAT8E4M3FN:
  case onnx::TensorProto::FLOAT8E4M3FNUZ:
  case onnx::TensorProto::FLOAT8E5M2:
  case onnx::TensorProto::FLOAT8E5M2FNUZ: return 9;
  case onnx::TensorProto::UINT4:
  case onnx::TensorProto::INT4: return 10;
  case onnx::TensorProto::FLOAT4E2M1: return 11;
  case onnx::TensorProto::FLOAT8E8M0: return 12;
  case onnx::TensorProto::UINT2:
  case onnx::TensorProto::INT2: return 13;
  case onnx::TensorProto::FLOAT6E2M3:
  case onnx::TensorProto::FLOAT6E3M2: return 14;
  default: return 0;
  }
}

int64_t getElementType(const onnx::TypeProto& type) {
  return type.has_optional_type()   ? getElementType(type.optional_type().elem_type())
         : type.has_sequence_type() ? getElementType(type.sequence_type().elem_type())
                                    : type.tensor_type().elem_type();
}

void raiseIrVersion(onnx::ModelProto& model) {
  int64_t version = model.has_ir_version() ? model.ir_version() : defaultIrVersion;
  const auto addElementType = [&](int64_t type) {
    version = std::max<int64_t>(version, getMinIrVersion(type));
  };
  forEachGraph(*model.mutable_graph(), [&](const onnx::GraphProto& graph) {
    for (const auto* values : {&graph.input(), &graph.output(), &graph.value_info()}) {
      std::ranges::for_each(*values,
                            [&](const auto& value) { addElementType(getElementType(value.type())); });
    }
    std::ranges::for_each(graph.initializer(), addElementType, &onnx::TensorProto::data_type);
    for (const onnx::NodeProto& node : graph.node()) {
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        const bool isCastTarget = node.op_type() == "Cast" && attribute.name() == "to";
        addElementType(isCastTarget ? attribute.i() : attribute.t().data_type());
      }
    }
  });
  model.set_ir_version(version);
}

} // namespace

void completeModel(onnx::ModelProto& model, const TypeLookup& lookUpType) {
  raiseIrVersion(model);
  if (!std::ranges::all_of(model.graph().output(), isTypeComplete)) {
    // Inference also annotates subgraphs, which can change the shape of a loop's result after zero
    // iterations.
    onnx::ModelProto inferred = model;
    inferOutputTypes(inferred, lookUpType);
    *model.mutable_graph()->mutable_output() = inferred.graph().output();
    raiseIrVersion(model);
  }
}

bool completeAndCheckModel(PlainModel& model, const TypeLookup& lookUpType) {
  onnx::ModelProto proto;
  encodeModel(model, proto);
  bool isConsistent = inferOutputTypes(proto, lookUpType);
  for (onnx::ValueInfoProto& value : *proto.mutable_graph()->mutable_value_info()) {
    isConsistent &= clearConflictingSizes(*value.mutable_type(), lookUpType(value.name(), false));
  }
  raiseIrVersion(proto);
  model.irVersion = proto.ir_version();
  try {
    for (size_t index = 0; const onnx::ValueInfoProto& output : proto.graph().output()) {
      model.declaredOutputs[index++] = decodeType(output.type());
    }
  } catch (const Error&) {
    return false; // ONNX infers a type that import rejects, such as a nested optional.
  }
  return isConsistent && !findStructureError(proto);
}

} // namespace graphspec
