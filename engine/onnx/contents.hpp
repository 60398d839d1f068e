#pragma once

#include "engine/ir/attributes.hpp"
#include "engine/onnx/model.hpp"

#include <unordered_map>

namespace onnx {
class ModelProto;
class NodeProto;
} // namespace onnx

namespace graphspec {

/// The newest version of ONNX's own domain that the op definitions follow.
inline constexpr int newestOpset = 29;
/// That of the default opset.
inline constexpr int defaultIrVersion = 10;

struct DecodedGraph;

/// A node, decoded from Protobuf.
struct DecodedNode {
  std::string name;
  std::string type;
  std::string domain;
  /// An empty name leaves an optional one out.
  Strings inputs;
  Strings outputs;
  Attributes attributes;
  std::optional<TextPosition> position;
  /// The attributes that are graphs, and the names that those use of the scopes around them.
  std::map<std::string, std::shared_ptr<const DecodedGraph>> graphs;
  Strings captures;
  /// Replaces the version of its domain that the model imports.
  std::optional<int> opset;
  /// Null for a node that import made up.
  const onnx::NodeProto* proto = nullptr;
};

struct DecodedGraph {
  std::vector<SourceValue> values;
  std::unordered_map<std::string, size_t> valueIndex;
  /// Every producer precedes its readers, unless the model has a defect.
  std::vector<DecodedNode> nodes;
  Strings outputs;
  std::vector<DeclaredType> declaredOutputs;
};

struct Model::Contents : DecodedGraph {
  /// Empty for a model that did not come from a file.
  std::string path;
  std::shared_ptr<const onnx::ModelProto> proto;
  std::map<std::string, int, std::less<>> opsets;
  /// The first thing wrong with a well-formed file. Import raises it, so that it is a compile
  /// error like any other, which a spec can expect.
  std::optional<Error> defect;
};

/// An error about a node, which points at it if the model came from text.
[[nodiscard]] Error nodeError(const DecodedNode& node, std::string_view message);

/// The same error with its file and any position in the message.
[[nodiscard]] Error inFile(const Error& error, const std::string& path);

/// Decodes a parsed model. `path` is its file, beside which any external data lies, or is empty.
/// `positions` has one entry for each node, or none.
[[nodiscard]] Model::Contents decodeModel(std::shared_ptr<const onnx::ModelProto> proto,
                                          const std::string& path, std::span<const TextPosition> positions);

/// Puts producers before their readers, moving as few nodes as it can. Refuses a cycle, a name
/// that is defined twice, and one that is never defined.
void sortNodes(DecodedGraph& graph);
/// The same, but returns the names that are never defined: the subgraph captures them.
[[nodiscard]] Strings sortSubgraph(DecodedGraph& graph);

} // namespace graphspec
