#pragma once

#include "engine/ir/attributes.hpp"
#include "engine/onnx/model.hpp"
#include "engine/support/file.hpp"

#include <onnx/onnx_pb.h>

namespace graphspec {

/// Turns TensorProtos into arrays, without copying where their bytes can be used as they lie.
class TensorDecoder {
public:
  /// `owner` keeps the protos alive. They come from the file `path`, beside which any external
  /// data lies, or from no file if it is empty.
  TensorDecoder(std::shared_ptr<const void> owner, std::string path)
      : owner_(std::move(owner)), path_(std::move(path)) {}

  [[nodiscard]] Array decode(const onnx::TensorProto& proto);

private:
  [[nodiscard]] Array decodeExternal(const onnx::TensorProto& proto, const TensorType& type);

  std::shared_ptr<const void> owner_;
  std::string path_;
  /// By location.
  std::map<std::string, std::shared_ptr<const MappedFile>> files_;
};

/// Returns whether an entry of `int32_data`, and so a literal in model text, is a byte of several elements.
/// A 6-bit float is packed only in `raw_data`.
[[nodiscard]] bool isPackedInInt32Data(DType dtype);

/// Throws `Error` for a map, a sparse tensor or a nested sequence.
[[nodiscard]] DeclaredType decodeType(const onnx::TypeProto& whole);

void encodeTensor(const Array& array, const std::string& name, onnx::TensorProto& proto);
/// The node has its type already. A graph is left for the caller to fill in.
onnx::AttributeProto& addAttribute(onnx::NodeProto& node, std::string_view name, const Attribute& value);

/// Visits the graph, and then its subgraphs at any depth.
void forEachGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit);

/// Replaces each reference to external data, which lies beside `modelPath`, with the data itself.
void embedExternalData(onnx::GraphProto& outermost, const std::string& modelPath);

/// Parses a binary Protobuf file. `kind` names the message in errors.
void parseProtoFile(const std::string& path, std::string_view kind, google::protobuf::MessageLite& message);

} // namespace graphspec
