#pragma once

#include "engine/analysis/verifier.hpp"
#include "engine/passes/pipeline.hpp"

namespace graphspec {
namespace passes {
struct PassContext;
class Rewriter;
} // namespace passes

/// Each is named `<pattern or pass>/<rule>`.
using Rules = std::vector<Described>;

struct Pattern {
  std::string_view name;
  std::string_view help;
  /// Looks at one op, and rewrites it through `Rewriter::apply` or leaves it.
  void (*rewrite)(passes::Rewriter&, const Op&) = nullptr;
  /// At least one.
  Rules rules;
};

/// One entry of the pipeline.
struct Pass {
  enum class Role : uint8_t {
    /// Gives the model its meaning, so the reference runs it too.
    Semantic,
    Optimizing,
    /// Optimizing, and repeated with its neighbours of this role until none changes the graph.
    Simplifying,
  };

  std::string_view name;
  std::string_view help;
  void (*run)(passes::PassContext&) = nullptr;
  /// What it may ask its gate for.
  Rules rules;
  Role role = Role::Optimizing;
  /// The option that switches it off, if any.
  bool Options::* option = nullptr;
  /// Set for an extension's pass, whose option is in `Options::switches`.
  std::optional<bool> onByDefault;
  /// What the verifier demands from this pass on.
  GraphForm form = GraphForm::Functional;
  /// Other passes concern the whole program: its roots, its training and its place on the device.
  bool entersSubgraphs = false;
  /// Dead ops are pruned after this pass and every later one.
  bool startsPruning = false;
  /// It changes the tile map and leaves the ops as they were.
  bool mapsTiles = false;

  [[nodiscard]] bool isOn(const Options& options) const;
};

/// A pass from outside the engine. It gets a boolean option of its own name.
struct ExtensionPass {
  std::string_view name;
  std::string_view help;
  /// It runs once, after the first run of this pass, and must keep what the verifier demands
  /// there. After `const_fold` or `patterns` means after the two have nothing left to do.
  std::string_view follows;
  void (*run)(passes::PassContext&) = nullptr;
  /// If there are none, `mayRewrite` is asked once for the whole pass, with its name as the rule.
  Rules rules;
  bool onByDefault = true;
  bool entersSubgraphs = false;
};

/// The ops, patterns and passes that a compiler has. A new one has the built-in ones. Names must
/// outlive it, as literals do; one that is taken or malformed raises `InternalError`.
class Registry {
public:
  Registry();

  void addOp(OpDef def);
  /// It is on by default, and is tried on each op after those before it.
  void addPattern(Pattern pattern);
  void addPass(ExtensionPass pass);

  [[nodiscard]] const OpRegistry& ops() const;
  [[nodiscard]] std::span<const Pattern> patterns() const { return patterns_; }
  /// In order. A pass may be there more than once.
  [[nodiscard]] std::span<const Pass> pipeline() const { return pipeline_; }
  /// Each once, in the order that they first run.
  [[nodiscard]] std::vector<Described> passes() const;
  /// Of every pass and pattern, in the order that those first run.
  [[nodiscard]] Rules rules() const;
  /// The names that `Options::switches` takes: the passes of extensions, and then the rules.
  [[nodiscard]] std::vector<Described> switches() const;

private:
  void checkNames(std::string_view owner, const Rules& rules) const;

  /// Unset until an op is added, so that the built-in ones are made only when they are needed.
  std::optional<OpRegistry> ops_;
  std::vector<Pattern> patterns_;
  std::vector<Pass> pipeline_;
};

namespace passes {
[[nodiscard]] std::vector<Pattern> builtinPatterns();
[[nodiscard]] std::vector<Pass> builtinPasses();
} // namespace passes

} // namespace graphspec
