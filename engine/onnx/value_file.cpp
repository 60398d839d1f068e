#include "engine/onnx/tensor_file.hpp"
#include "engine/onnx/tensor_proto.hpp"
#include "engine/tensor/value.hpp"

#include <onnx/onnx-data.pb.h>

namespace graphspec {
namespace {

Array decodeValue(const onnx::TensorProto& proto, DType /*dtype*/, TensorDecoder& tensors) {
  return tensors.decode(proto);
}

Array decodeValue(const onnx::SequenceProto& proto, DType dtype, TensorDecoder& tensors) {
  if (proto.elem_type() != onnx::SequenceProto::TENSOR &&
      proto.elem_type() != onnx::SequenceProto::UNDEFINED) {
    fail("only sequences of tensors are supported");
  }
  std::vector<Array> entries;
  for (const onnx::TensorProto& entry : proto.tensor_values()) {
    entries.push_back(tensors.decode(entry));
  }
  return makeSequence(entries.empty() ? dtype : entries[0].dtype(), entries);
}

Array decodeValue(const onnx::OptionalProto& proto, DType dtype, TensorDecoder& tensors) {
  if (proto.has_map_value() || proto.has_optional_value() || proto.has_sparse_tensor_value()) {
    fail("only optional tensors and sequences are supported");
  }
  return proto.has_tensor_value()     ? tensors.decode(proto.tensor_value())
         : proto.has_sequence_value() ? decodeValue(proto.sequence_value(), dtype, tensors)
                                      : nothing();
}

template <typename Proto> NamedArray loadValue(const std::string& path, std::string_view kind, DType dtype) {
  const auto proto = std::make_shared<Proto>();
  parseProtoFile(path, kind, *proto);
  try {
    TensorDecoder tensors(proto, path);
    return {.name = proto->name(), .array = decodeValue(*proto, dtype, tensors)};
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

} // namespace

NamedArray loadTensorProto(const std::string& path) { return loadValueProto(path, {}, DType::Float); }

NamedArray loadValueProto(const std::string& path, Container container, DType dtype) {
  return container.optional   ? loadValue<onnx::OptionalProto>(path, "optional", dtype)
         : container.sequence ? loadValue<onnx::SequenceProto>(path, "sequence", dtype)
                              : loadValue<onnx::TensorProto>(path, "tensor", dtype);
}

std::vector<std::string> externalDataOf(const std::string& modelPath) {
  onnx::ModelProto model;
  parseProtoFile(modelPath, "model", model);
  std::vector<std::string> paths;
  // A tensor may lie in any graph, attribute or function, so this visits every message.
  for (std::vector<const google::protobuf::Message*> pending{&model}; !pending.empty();) {
    const google::protobuf::Message& message = *pending.back();
    pending.pop_back();
    if (message.GetDescriptor() == onnx::TensorProto::descriptor()) {
      for (const auto& entry : static_cast<const onnx::TensorProto&>(message).external_data()) {
        if (entry.key() == "location") {
          paths.push_back(std::filesystem::path(modelPath).parent_path() / entry.value());
        }
      }
    }
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    std::erase_if(fields, [](const auto* field) { return field->message_type() == nullptr; });
    for (const auto* field : fields) {
      if (!field->is_repeated()) {
        pending.push_back(&reflection.GetMessage(message, field));
      }
      for (int index = 0; field->is_repeated() && index < reflection.FieldSize(message, field); ++index) {
        pending.push_back(&reflection.GetRepeatedMessage(message, field, index));
      }
    }
  }
  return paths;
}

} // namespace graphspec
