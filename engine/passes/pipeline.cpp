#include "engine/passes/pipeline.hpp"

#include "engine/device/tile_map.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/passes/passes.hpp"
#include "engine/passes/patterns/patterns.hpp"
#include "engine/passes/placement/placement.hpp"
#include "engine/passes/registry.hpp"
#include "engine/passes/subgraphs.hpp"
#include "engine/support/activity.hpp"

#include <chrono>

namespace graphspec {
namespace {

using namespace passes;

constexpr size_t maxSpareRounds = 64;

void pruneWithRemarks(PassContext& context) {
  const size_t earlier = context.graph.removals().size();
  prune(context.graph);
  for (const Removal& removal : std::span(context.graph.removals()).subspan(earlier)) {
    context.gate.report(Remark::Kind::Pruned, removal.pass, removal.name);
  }
}

/// Runs passes, and alone times, prunes, verifies and reports.
class PassManager {
public:
  PassManager(const std::function<Graph()>& import, const PassSettings& settings)
      : graph_(import()), context_{.graph = graph_, .settings = settings} {}

  /// Returns whether the pass changed the graph.
  bool run(const Pass& pass) {
    graph_.beginPass(pass.name);
    pruning_ = pruning_ || pass.startsPruning;
    const bool isOn = pass.isOn(context_.options());
    const Gate::Owner owner{.pass = pass.name, .name = pass.name, .rules = pass.rules, .isOn = isOn};
    context_.gate = Gate(context_.settings, graph_, owner);
    if (isOn ? mayRunWhole(pass) : context_.gate.wantsRemarks() && !pass.rules.empty()) {
      if (pass.entersSubgraphs) {
        transformSubgraphs(context_, pass, pass.run);
      }
      pass.run(context_);
    }
    // Only the first pass to prune can find dead ops that it did not make itself.
    if (pruning_ && pass.form < GraphForm::InPlace &&
        (pass.startsPruning || graph_.revision() != revision_)) {
      transformSubgraphs(context_, pass, pruneWithRemarks);
      pruneWithRemarks(context_);
    }
    if (context_.isPlaced && pass.form < GraphForm::InPlace && graph_.revision() != revision_) {
      settlePlacement(graph_);
    }
    const bool changed = std::exchange(revision_, graph_.revision()) != graph_.revision();
    const std::chrono::duration<double> elapsed = Clock::now() - start_;
    // Without placements, a graph has the forms that are about them by itself.
    const bool demandsMore = std::exchange(form_, pass.form) != pass.form &&
                             (context_.isPlaced || pass.form >= GraphForm::InPlace);
    if (changed || demandsMore) {
      verifyAfter(pass);
    }
    if (context_.settings.observer) {
      context_.settings.observer({.pass = pass.name, .seconds = elapsed.count(), .changed = changed}, graph_);
    }
    start_ = Clock::now();
    return changed;
  }

  bool announceAndRun(const Pass& pass) {
    announce("running pass ", pass.name);
    return run(pass);
  }

  void runToFixedPoint(std::span<const Pass> passes) {
    // Built-in rules only shrink the graph or settle an op, but those of extensions may undo each other.
    const size_t limit = passes.size() * (maxSpareRounds + graph_.opIdLimit());
    for (size_t runs = 0, quiet = 0; quiet < passes.size(); ++runs) {
      if (runs == limit) {
        failInternally("{} and {} are still changing the graph after {} rounds; `explain` shows the rules "
                       "that undo each other",
                       passes.front().name, passes.back().name, runs / passes.size());
      }
      quiet = announceAndRun(passes[runs % passes.size()]) ? 0 : quiet + 1;
    }
  }

  Graph finish() && { return std::move(graph_); }

private:
  using Clock = std::chrono::steady_clock;

  /// Nothing else can bisect a pass of an extension that declares no rules.
  [[nodiscard]] bool mayRunWhole(const Pass& pass) const {
    const RewriteFilter& mayRewrite = context_.settings.mayRewrite;
    return !pass.onByDefault.has_value() || !pass.rules.empty() || !mayRewrite ||
           mayRewrite({.pass = pass.name, .rule = pass.name});
  }

  void verifyAfter(const Pass& pass) const {
    try {
      for (const Graph* graph : withSubgraphs(graph_)) {
        if (!pass.mapsTiles) {
          verify(*graph, pass.form);
        }
        if (pass.mapsTiles || graph->tileMap() != nullptr) {
          verifyTileMap(*graph);
        }
      }
    } catch (const InternalError& error) {
      failInternally("the IR is invalid after pass {}: {}", pass.name, error.what());
    }
  }

  Clock::time_point start_ = Clock::now();
  Graph graph_;
  PassContext context_;
  /// What the verifier last saw.
  uint64_t revision_ = 0;
  GraphForm form_ = GraphForm::Functional;
  bool pruning_ = false;
};

} // namespace

Graph runPipeline(const std::function<Graph()>& import, const PassSettings& settings) {
  announce("running pass ", "import");
  PassManager manager(import, settings);
  const std::span<const Pass> pipeline = settings.registry.pipeline();
  for (auto pass = pipeline.begin(); pass != pipeline.end();) {
    const auto groupEnd = std::find_if(pass, pipeline.end(),
                                       [](const Pass& next) { return next.role != Pass::Role::Simplifying; });
    if (groupEnd == pass) {
      manager.announceAndRun(*pass++);
    } else {
      manager.runToFixedPoint({std::exchange(pass, groupEnd), groupEnd});
    }
  }
  announce("lowering the graph");
  return std::move(manager).finish();
}

Graph runReferencePipeline(const std::function<Graph()>& import, const PassSettings& settings) {
  // `mayRewrite` counts the rewrites of the program under test, so it must not see the reference's.
  PassSettings unfiltered = settings;
  unfiltered.mayRewrite = nullptr;
  PassManager manager(import, unfiltered);
  for (const Pass& pass : settings.registry.pipeline()) {
    if (pass.role == Pass::Role::Semantic) {
      manager.run(pass);
    }
  }
  manager.run({.name = "patterns", .run = applySemanticPatterns, .entersSubgraphs = true});
  return std::move(manager).finish();
}

} // namespace graphspec
