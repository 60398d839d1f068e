#pragma once

#include "runner/document/axes.hpp"
#include "runner/document/override.hpp"
#include "runner/spec/cache.hpp"
#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// What the command line says of every spec.
struct SpecSettings {
  std::vector<Override> overrides;
  int threads = 1;
  ExternalTools tools;

  /// The flags that give these settings, each after a space.
  [[nodiscard]] std::string asFlags() const;
};

/// A loaded spec: its matrix is expanded, and each case is read when it is asked for. Faults in
/// it raise `SpecError`.
class Spec {
public:
  /// Reads a TOML file.
  Spec(const std::string& path, const SpecSettings& settings);
  /// The spec that says only "use this model".
  Spec(std::string name, const std::string& modelPath, const SpecSettings& settings);
  /// These sections on a model that is at hand. Its cases may outlive it.
  Spec(Model model, Value sections, const SpecSettings& settings);
  Spec(const Spec&) = delete;
  Spec& operator=(const Spec&) = delete;
  ~Spec() = default;

  /// The path without its extension.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// With overrides, and not yet rendered.
  [[nodiscard]] const Value& document() const { return document_; }

  [[nodiscard]] size_t caseCount() const { return cases_.size(); }
  /// "axis=value,...", or empty without a matrix.
  [[nodiscard]] std::string label(size_t index) const { return cases_[index].label; }
  [[nodiscard]] std::string caseName(size_t index) const { return labelled(name_, label(index)); }
  /// A top-level list, such as `tags`, as one case sees it.
  [[nodiscard]] List listIn(size_t index, std::string_view key) const;
  /// Any top-level section as one case sees it, or null. One that may be repeated is a list of its blocks.
  [[nodiscard]] Value sectionIn(size_t index, std::string_view key) const;
  /// Without its options.
  [[nodiscard]] EngineChoice engineIn(size_t index) const;
  [[nodiscard]] Case readCase(size_t index, const Feed& feed = {}) const;

  /// Returns whether `--set` has changed what the spec's file says.
  [[nodiscard]] bool hasOverrides() const { return hasOverrides_; }
  /// Loads the spec as its file has it. The result points into this spec, which must outlive it.
  [[nodiscard]] std::unique_ptr<Spec> loadWithoutOverrides() const;
  /// Throws a `SpecError` for an axis of `matrix` or of an `each` that no template reads.
  void checkAxesAreRead() const;

  /// Frees the models that cases have shared.
  void forgetModels() const { models_.clear(); }

  /// "name[label]"
  [[nodiscard]] static std::string labelled(std::string_view name, std::string_view label);

private:
  /// A spec with the file and the settings of `base`, and another document.
  Spec(const Spec& base, Value document);

  void expandMatrix();
  [[nodiscard]] EngineKind getEngineKind(const Scope& scope) const;
  void checkBlocksApply(const Entry& section) const;
  [[nodiscard]] std::vector<Scope> scopesOf(const Value& block, const Scope& scope) const;
  [[nodiscard]] Value render(std::string_view key, const Value& section, const Scope& scope) const;
  [[nodiscard]] Value renderBlocks(const Value& section, const Scope& scope) const;
  [[nodiscard]] Span start() const;

  SourceFile file_;
  std::string name_;
  std::string folder_;
  int threads_;
  ExternalTools tools_;
  bool hasOverrides_ = false;
  Value document_;
  std::optional<Model> builtModel_;
  Renderer renderer_;
  Combinations cases_;
  mutable Cache<SourceModel> models_;
};

/// Returns whether the top-level section `key` may be repeated, as `[[expect]]` may.
[[nodiscard]] bool isRepeatable(std::string_view key);
/// `[expect]` is one block, and `[[expect]]` several.
[[nodiscard]] std::span<const Value> blocksOf(const Value& section);

/// Whether a glob picks a case, by its whole name or by its label alone.
[[nodiscard]] bool picksCase(std::string_view glob, std::string_view specName, std::string_view label);

} // namespace graphspec::runner
