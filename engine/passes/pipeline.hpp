#pragma once

#include "engine/ir/graph.hpp"
#include "engine/options/dataflow.hpp"
#include "engine/options/options.hpp"
#include "engine/options/training.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace graphspec {

/// A pass, a pattern or a rule, as users see it.
struct Described {
  std::string_view name;
  std::string_view help;
};

class Registry;

/// The engine's own ops, patterns and passes.
[[nodiscard]] const Registry& builtinRegistry();

/// One run of a pass. A pass that its option switches off is reported too, as changing nothing.
struct PassRun {
  std::string_view pass;
  double seconds = 0;
  bool changed = false;
};

/// Sees the graph as each run of a pass leaves it.
using PassObserver = std::function<void(const PassRun&, const Graph&)>;

/// One optional change to a graph. `pass` and `rule` live as long as the registry, and `op` only
/// during the call.
struct Rewrite {
  std::string_view pass;
  /// As `Registry::rules` names it, such as "remove_identity/add_zero".
  std::string_view rule;
  /// The op that the rule matched, or the tensor that `offload` moves. Empty for a pass that
  /// declares no rules, and so is asked about as a whole.
  std::string_view op;
};

/// Asked just before each optional rewrite, in the same order on every run. False skips the
/// rewrite and leaves a valid program; a pass that runs again may ask again.
using RewriteFilter = std::function<bool(const Rewrite&)>;

/// What a pass says about one of its decisions.
struct Remark {
  enum class Kind : uint8_t {
    /// These two enclose the changes that one rewrite makes, and have no message.
    Applying,
    Applied,
    /// Why the op was left alone.
    Refused,
    /// The op has been removed because nothing needs it.
    Pruned,
    /// Where the tensor's tile mapping came from.
    Mapped,
  };

  Kind kind;
  std::string_view pass;
  /// A rule, or the pattern or pass if it did not get as far as one.
  std::string_view rule;
  /// The name of an op, or of a tensor.
  std::string_view subject;
  std::string message;
};

/// Also sees the graph, or the subgraph, that the remark is about.
using RemarkObserver = std::function<void(const Remark&, const Graph&)>;

/// What the passes are asked to do.
struct PassSettings {
  const Registry& registry;
  const Options& options;
  /// Null for inference.
  const Training* training = nullptr;
  /// Holds for the subgraphs of a model in training too, though they have no `training`.
  bool needsGradients = training != nullptr;
  /// The tensors to return, some of which may be gradients that do not exist yet.
  std::span<const std::string> anchors;
  Device device;
  int64_t batchesPerStep = 1;
  PassObserver observer;
  RewriteFilter mayRewrite;
  RemarkObserver onRemark;
};

/// Runs `import` and then every pass, with the verifier after each.
[[nodiscard]] Graph runPipeline(const std::function<Graph()>& import, const PassSettings& settings);

/// Runs only the passes that give a model its meaning: `import`, `autodiff` and `optimizer`.
[[nodiscard]] Graph runReferencePipeline(const std::function<Graph()>& import, const PassSettings& settings);

} // namespace graphspec
