#include "runner/check/first_deviation.hpp"

#include "engine/ir/printer.hpp"
#include "engine/passes/roots.hpp"
#include "runner/check/trial.hpp"

#include <ranges>
#include <unordered_set>

namespace graphspec::runner {
namespace {

/// Searches the reference's graph as `git bisect` searches history. An anchor hinders rewrites, so
/// each trial adds only one.
class TensorSearch {
public:
  using StepRunner = std::function<std::vector<Mismatch>(const MismatchSearch&)>;

  TensorSearch(const Case& testCase, const Tolerance& tolerance, StepRunner runStep)
      : case_(testCase), tolerance_(tolerance), runStep_(std::move(runStep)),
        reference_(compileUnoptimised(case_, case_.model(), case_.config.bindings)),
        graph_(reference_->graph()) {
    if (case_.engine.kind == EngineKind::Exec) {
      rewritten_ = *engineOf(case_).compile(case_, nullptr)->getRewrittenModel();
    }
  }

  [[nodiscard]] std::optional<Note> run() const {
    std::optional<Mismatch> wrong;
    std::vector<TensorId> candidates = observable();
    const auto narrowTo = [&](const Mismatch& found) {
      wrong = found;
      keep(candidates, graph_.findTensor(found.tensor), /*ancestors=*/true);
    };
    const std::vector<Mismatch> atFirst = findMismatches(case_, "");
    if (atFirst.empty()) {
      return std::nullopt;
    }
    // A weight is no op's output, so it narrows nothing.
    wrong = atFirst.front();
    if (const TensorId id = graph_.findTensor(wrong->tensor);
        id != TensorId::None && graph_.producerOf(id) != nullptr) {
      narrowTo(atFirst.front());
    }
    while (!candidates.empty()) {
      const TensorId middle = candidates[candidates.size() / 2];
      const std::vector<Mismatch> found = findMismatches(anchoring(graph_[middle].name), graph_[middle].name);
      !found.empty() ? narrowTo(found.front()) : keep(candidates, middle, /*ancestors=*/false);
    }
    const TensorId id = graph_.findTensor(wrong->tensor);
    const Op* producer = id == TensorId::None ? nullptr : graph_.producerOf(id);
    return Note{"first",
                fmt::format("{}: {}", producer == nullptr ? wrong->tensor : printOp(graph_, *producer),
                            wrong->description)};
  }

private:
  /// What a spec could anchor, producers first.
  [[nodiscard]] std::vector<TensorId> observable() const {
    std::unordered_set<std::string> names;
    for (const SourceNode& node : case_.model().nodes()) {
      names.insert_range(node.outputs);
    }
    // An optimiser's own model shows the tensors that it kept, without running the optimiser again.
    if (rewritten_) {
      std::unordered_set<std::string> keptNames;
      for (const SourceNode& node : rewritten_->nodes()) {
        keptNames.insert_range(node.outputs);
      }
      std::erase_if(names, [&](const std::string& name) { return !keptNames.contains(name); });
    }
    std::vector<TensorId> tensors;
    for (const OpId op : graph_.ops()) {
      tensors.append_range(graph_[op].outputs | std::views::filter([&](TensorId id) {
                             return names.contains(graph_[id].name) ||
                                    graph_[id].name.ends_with(passes::gradientSuffix);
                           }));
    }
    return tensors;
  }

  /// Keeps the candidates that the tensor depends on, or else those that it does not; never itself.
  void keep(std::vector<TensorId>& candidates, TensorId tensor, bool ancestors) const {
    std::vector<bool> isAncestor(graph_.tensorIdLimit());
    for (std::vector pending{tensor}; !pending.empty();) {
      const Op* producer = graph_.producerOf(pending.back());
      pending.pop_back();
      for (const TensorId input : producer == nullptr ? std::span<const TensorId>() : producer->inputs) {
        if (input != TensorId::None && !isAncestor[indexOf(input)]) {
          isAncestor[indexOf(input)] = true;
          pending.push_back(input);
        }
      }
    }
    std::erase_if(candidates,
                  [&](TensorId id) { return id == tensor || isAncestor[indexOf(id)] != ancestors; });
  }

  [[nodiscard]] Case anchoring(const std::string& tensor) const {
    Case variant = case_;
    // After a wrong update, everything is wrong.
    variant.steps = 1;
    std::optional<std::vector<Anchor>>& anchors = variant.config.dataflow.anchors;
    if (!anchors) {
      const Strings outputs = case_.anchorNames();
      anchors.emplace().append_range(
          outputs | std::views::transform([](const std::string& name) { return Anchor{name}; }));
    }
    if (!std::ranges::contains(*anchors, tensor, &Anchor::tensor)) {
      anchors->push_back({.tensor = tensor});
    }
    return variant;
  }

  [[nodiscard]] Results runEngine(const Case& variant, NamedArrays inputs) const {
    if (!rewritten_) {
      return runSteps(*engineOf(variant).compile(variant, nullptr), variant, inputs);
    }
    Bindings bindings{.dims = variant.config.bindings.dims, .inputs = variant.config.bindings.inputs};
    for (NamedArrays* arrays : {&inputs, &bindings.inputs}) {
      std::erase_if(*arrays,
                    [&](const auto& input) { return rewritten_->findValue(input.first) == nullptr; });
    }
    return runSteps(*compileUnoptimised(variant, *rewritten_, bindings), variant, inputs);
  }

  /// Compares only `anchor`, unless that is empty. Returns no mismatch if the variant cannot be run.
  [[nodiscard]] std::vector<Mismatch> findMismatches(const Case& variant, const std::string& anchor) const {
    const auto compare = [&] {
      std::vector<Mismatch> mismatches;
      std::ignore = attempt(variant, "searching for the first op that deviates", [&] {
        ReferenceModel reference(variant);
        ReferenceRun run = reference.runFirstSample(variant.makeInputs());
        const Results actual = runEngine(variant, run.sample.inputs);
        if (!anchor.empty()) {
          run.expected = {.anchors = {{anchor, run.expected.anchors.at(anchor)}}};
        }
        mismatches = compareResults(
            actual, run, reference, [&](const std::string&) { return tolerance_; }, Thoroughness::Quick);
      });
      return mismatches;
    };
    return runStep_ ? runStep_(compare) : compare();
  }

  const Case& case_;
  Tolerance tolerance_;
  StepRunner runStep_;
  std::unique_ptr<Compiled> reference_;
  const Graph& graph_;
  std::optional<Model> rewritten_;
};

} // namespace

std::optional<Note>
findFirstDeviation(const Case& testCase, const Tolerance& tolerance,
                   const std::function<std::vector<Mismatch>(const MismatchSearch&)>& runStep) {
  std::optional<Note> note;
  // The reference may lack an op that the engine has.
  std::ignore =
      attempt(testCase, "comparing", [&] { note = TensorSearch(testCase, tolerance, runStep).run(); });
  return note;
}

} // namespace graphspec::runner
