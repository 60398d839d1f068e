#pragma once

#include "engine/ir/graph.hpp"
#include "engine/onnx/model.hpp"
#include "runner/spec/engine_choice.hpp"

#include <set>

namespace graphspec::runner {

/// Where a model comes from.
struct ModelOrigin {
  /// Empty for a model that the spec holds as text.
  std::string path;
  std::string text;
  int opset = defaultOpset;

  [[nodiscard]] Model load() const {
    return path.empty() ? Model::parse(text, opset) : Model::load(path, opset);
  }
};

/// A model as the user wrote it, and the names that a spec may use of it: its own, and those that
/// passes derive from them (`<origin>/<role>`, `t.grad`).
class SourceModel {
public:
  explicit SourceModel(ModelOrigin from, EngineKind compiler = EngineKind::Graphspec);
  /// Of a model that no file or text spells, which has an empty origin.
  SourceModel(Model built, EngineKind compiler);

  /// Another engine makes up names and op types, so those in its graph of this model count too.
  void admitNamesOf(Graph compiled);
  /// The ops that the engine's graph can have.
  [[nodiscard]] std::vector<const OpDef*> opDefs() const;

  /// Each refuses a name that no op or tensor of the compiled model could have.
  void checkOpGlob(std::string_view glob, const Span& span) const;
  void checkTensorGlob(std::string_view glob, const Span& span) const;
  void checkTensorName(std::string_view name, const Span& span) const;

  using Names = std::set<std::string, std::less<>>;
  [[nodiscard]] const Names& opNames() const { return ops_; }
  [[nodiscard]] const Names& opTypes() const { return opTypes_; }
  /// Whether it is a gradient, or starts with an origin and a slash.
  [[nodiscard]] bool isDerived(std::string_view name) const;
  /// Whether the text is part of the name of an op or a tensor.
  [[nodiscard]] bool hasNameWith(std::string_view text) const;

  ModelOrigin origin;
  Model model;
  EngineKind engine;

private:
  [[nodiscard]] bool canMatchDerived(std::string_view glob) const;
  void checkName(std::string_view name, const Names& own, std::string_view noun, const Span& span) const;
  void checkGlob(std::string_view glob, const Names& own, std::string_view noun, const Span& span) const;

  Names ops_;
  Names tensors_;
  Names opTypes_;
  std::optional<Graph> admitted_;
};

} // namespace graphspec::runner
