#pragma once

#include <onnx/onnx_pb.h>

#include <functional>

namespace graphspec {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// As ONNX's schemas spell it.
[[nodiscard]] std::string schemaDomain(const std::string& domain);

/// The node's name, or else its first output.
[[nodiscard]] std::string nameOf(const onnx::NodeProto& node);

/// The nodes that one call of a function stands for. They read and write the call's tensors, have
/// its attributes in place of references, and are named `<call>/<role>`, as are their own tensors.
/// `freshName` makes such a name unique.
[[nodiscard]] NodeProtos instantiate(const onnx::FunctionProto& function, const onnx::NodeProto& call,
                                     const std::function<std::string(const std::string&)>& freshName);

} // namespace graphspec
