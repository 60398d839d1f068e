#pragma once

#include "engine/interpret/static_values.hpp"
#include "engine/ir/builder.hpp"
#include "engine/onnx/contents.hpp"
#include "engine/onnx/inlined_nodes.hpp"
#include "engine/onnx/static_sequences.hpp"

namespace graphspec {

/// What all the graphs that come from one model share. Deferred nodes keep a copy.
struct ImportSource {
  Model model;
  const OpRegistry* registry;
  ImportPurpose purpose;
};

/// A graph under construction, and the tensors that the model's names stand for in it.
class ImportScope {
public:
  /// How far the scope had come.
  struct Mark {
    size_t ops;
    size_t tensors;
    size_t inlinedNodes;
  };

  /// `inputs` gives the values of inputs that may decide shapes, and must outlive the scope.
  ImportScope(const ImportSource& source, const NamedArrays& inputs)
      : source_(source), graph_(*source.registry), staticValues_(graph_, inputs),
        staticSequences_(graph_, staticValues_) {}

  [[nodiscard]] const ImportSource& source() const { return source_; }
  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] StaticValues& staticValues() { return staticValues_; }
  [[nodiscard]] StaticSequences& staticSequences() { return staticSequences_; }

  void define(const std::string& name, TensorId tensor);
  void defineConstant(const std::string& name, Array value);
  /// `TensorId::None` for the empty name.
  [[nodiscard]] TensorId tensorNamed(const std::string& name) const;
  [[nodiscard]] std::vector<TensorId> inputsOf(const DecodedNode& node) const;
  [[nodiscard]] int opsetOf(const DecodedNode& node) const;

  /// An error names the node.
  void importNode(const DecodedNode& node);
  /// Imports a graph's initializers and nodes, and returns its outputs.
  std::vector<TensorId> importBody(const DecodedGraph& body);
  /// The same for a subgraph that takes these arguments. Its names do not outlast it.
  std::vector<TensorId> importInline(const DecodedGraph& body, std::span<const TensorId> arguments);
  [[nodiscard]] Mark mark() const { return {graph_.opIdLimit(), graph_.tensorIdLimit(), inlined_.size()}; }
  /// Lets what was added since `start` stand for `node`, whose outputs `results` become.
  void replaceNode(const DecodedNode& node, std::vector<TensorId> results, const Mark& start);
  void discardSince(const Mark& start);
  /// Finishes the graph: see `annotateThrough`.
  void annotate(const Annotator& annotator) { annotateThrough(graph_, std::move(inlined_), annotator); }
  /// Adds an Identity, for a result that needs a tensor of its own.
  TensorId copyOf(TensorId tensor);
  /// Adds an op with the outputs of a node that needs no respelling.
  const Op& addAsSpelled(const DecodedNode& node, const OpDef& def, std::vector<TensorId> inputs,
                         Attributes attributes);

private:
  using Names = std::unordered_map<std::string, TensorId>;

  [[nodiscard]] const OpDef& definitionOf(const DecodedNode& node) const;
  [[nodiscard]] std::string opNameFor(const DecodedNode& node);
  [[nodiscard]] bool mustDefer(const DecodedNode& node, const OpDef& def);
  void importOp(const DecodedNode& node);
  const Op& addOp(const DecodedNode& node, OpRequest request);
  void readOperands(const DecodedNode& node, const OpDef& def, OnnxNode& spelled);
  void settleShapes(const Op& op);
  std::string claim(const std::string& name);

  const ImportSource& source_;
  Graph graph_;
  StaticValues staticValues_;
  StaticSequences staticSequences_;
  std::vector<InlinedNode> inlined_;
  Names tensors_;
  /// While a graph is imported inline: the outer names that it hides.
  std::optional<Names> hidden_;
};

/// Imports If, Loop, Scan or SequenceMap.
void importControlFlow(ImportScope& scope, const DecodedNode& node, const OpDef& def);

/// The values of a subgraph that are not initializers.
[[nodiscard]] std::vector<const SourceValue*> parametersOf(const DecodedGraph& body);

/// Respells a Scan of opset 8 for later opsets.
[[nodiscard]] DecodedNode scanOverBatch(ImportScope& scope, const DecodedNode& spelled);

/// In training, replaces the Loop, Scan or SequenceMap that was just added with its iterations, if
/// it may need a gradient and it is known how many there are.
void unrollForTraining(ImportScope& scope, const DecodedNode& node, const Op& op);

/// Imports a SequenceAt, ConcatFromSequence or SequenceLength without its sequence, if it can.
[[nodiscard]] bool importSequenceReader(ImportScope& scope, const DecodedNode& node);

/// Adds an op that imports the node each time that it meets new types or operands.
void importDeferred(ImportScope& scope, const DecodedNode& node, bool random);

} // namespace graphspec
