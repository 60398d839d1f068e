#include "engine/interpret/interpreter.hpp"
#include "engine/session/step.hpp"
#include "runner/check/trial.hpp"
#include "runner/reference/compare_results.hpp"
#include "runner/triage/apart.hpp"
#include "runner/triage/bisect.hpp"

namespace graphspec::runner {
namespace {

struct RewriteMade {
  std::string pass;
  std::string rule;
  std::string op;
};

/// Finds the rewrite that brings a symptom about, by allowing only the first so many.
class RewriteSearch {
public:
  /// A fault inside a pass is that pass's, so the rewrites of all others stay.
  explicit RewriteSearch(const Suspect& suspect) : suspect_(suspect), onlyIn_(suspect.symptom.pass) {}

  /// How many rewrites the symptom needs; 0 if it needs none.
  [[nodiscard]] size_t count() const {
    const auto recurs = [&](size_t allowed) { return suspect_.recursIn(allowing(allowed)); };
    if (recurs(0)) {
      return 0;
    }
    // A crash leaves the total unknown, so the bound doubles until it is enough.
    size_t enough = 1;
    for (; !recurs(enough); enough *= 2) {
      if (!rewriteAfter(enough)) {
        fail("the case does not fail in the same way each time, so it cannot be bisected");
      }
    }
    return findBoundary(enough / 2, enough, recurs);
  }

  [[nodiscard]] Case allowing(size_t allowed, std::optional<RewriteMade>* next = nullptr) const {
    Case variant = suspect_.testCase;
    const auto asked = std::make_shared<size_t>(0);
    // A case may be compiled more than once.
    variant.config.afterPass = [asked](const PassRun& run, const Graph&) {
      *asked = run.pass == "import" ? 0 : *asked;
    };
    variant.config.mayRewrite = [=, this](const Rewrite& rewrite) {
      if (!onlyIn_.empty() && rewrite.pass != onlyIn_) {
        return true;
      }
      if (next != nullptr && *asked == allowed) {
        *next = {std::string(rewrite.pass), std::string(rewrite.rule), std::string(rewrite.op)};
      }
      return (*asked)++ < allowed;
    };
    return variant;
  }

  [[nodiscard]] std::optional<RewriteMade> rewriteAfter(size_t allowed) const {
    const auto find = [&] {
      std::optional<RewriteMade> next;
      const Case variant = allowing(allowed, &next);
      std::ignore =
          attempt(variant, "compiling", [&] { std::ignore = compile(variant.model(), variant.config); });
      return next;
    };
    return apart(find, suspect_.limits).value_or(std::nullopt);
  }

private:
  const Suspect& suspect_;
  std::string onlyIn_;
};

/// What the graph means, whatever the executor would make of it.
Results interpretGraph(const Graph& graph, const Case& testCase, const NamedArrays& inputs) {
  const std::unique_ptr<Program> program = interpret(graph);
  Step step(graph, testCase.config);
  Results results;
  uint64_t batches = 0;
  for (int64_t done = 0; done < testCase.steps; ++done) {
    results.anchors = step.run(*program, inputs, batches);
  }
  for (const TensorId id :
       testCase.config.training ? graph.tensors(TensorKind::Weight) : std::vector<TensorId>()) {
    results.weights[graph[id].name] = program->state(id);
  }
  return results;
}

/// How far the graph keeps its meaning from pass to pass.
struct Meaning {
  /// The last pass whose graph is right, and the first whose graph is wrong.
  std::string lastRight;
  std::string firstWrong;
  /// The interpreter cannot follow a pipeline's cycles.
  bool reachesPipeline = false;
};

/// Unset if the symptom rests on something else than the reference and these inputs.
std::optional<Meaning> followMeaning(Case testCase, const Tolerance& tolerance) {
  const NamedArrays inputs = testCase.makeInputs();
  ReferenceModel reference(testCase);
  const ReferenceRun referenceRun = reference.runFirstSample(inputs);
  const auto matchesReference = [&](const Results& results) {
    return compareResults(results, referenceRun, reference, [&](const std::string&) { return tolerance; })
        .empty();
  };
  const Trial trial(testCase, {});
  if (!trial.results || matchesReference(*trial.results)) {
    return std::nullopt;
  }
  Meaning meaning;
  bool isWhole = !testCase.config.training;
  const auto check = [&](const PassRun& run, const Graph& graph) {
    isWhole = isWhole || run.pass == "optimizer";
    meaning.reachesPipeline = meaning.reachesPipeline || (run.pass == "pipeline" && graph.stages() > 0);
    if (isWhole && run.changed && meaning.firstWrong.empty() && !meaning.reachesPipeline) {
      const bool isRight = matchesReference(interpretGraph(graph, testCase, inputs));
      (isRight ? meaning.lastRight : meaning.firstWrong) = run.pass;
    }
  };
  testCase.runs = false;
  std::ignore = engineOf(testCase).compile(testCase, check);
  return meaning;
}

/// A rewrite may only expose the fault of a later pass, or of lowering. The interpreter tells.
std::optional<Cause> findDeeperCause(const Suspect& suspect, const Case& least, std::string_view rewriter) {
  const std::optional<Meaning> meaning =
      apart([&] { return followMeaning(least, suspect.symptom.tolerance); }, suspect.limits)
          .value_or(std::nullopt);
  // In training, no graph can be run before the optimizer has completed it.
  if (!meaning || (meaning->lastRight.empty() && !rewriter.empty() && !meaning->firstWrong.empty()) ||
      (!rewriter.empty() && meaning->firstWrong == rewriter)) {
    return std::nullopt;
  }
  if (!meaning->firstWrong.empty()) {
    return Cause{
        .pass = meaning->firstWrong,
        .notes = {{"note", "the graph that this pass leaves is the first that computes a wrong result"}}};
  }
  // The interpreter gives every tensor its own storage, and so is blind to this pass.
  if (rewriter == "inplace") {
    return std::nullopt;
  }
  if (meaning->reachesPipeline) {
    Case unpipelined = least;
    unpipelined.config.options.pipeline = false;
    if (!suspect.recursIn(unpipelined)) {
      return Cause{.pass = "pipeline", .notes = {{"note", "the results are right without it"}}};
    }
  }
  return Cause{
      .pass = "lowering",
      .notes = {{"note", "the compiled graph is right on generic kernels, and wrong in the executor"}}};
}

} // namespace

Cause bisectRewrites(const Suspect& suspect) {
  const Symptom& symptom = suspect.symptom;
  const RewriteSearch search(suspect);
  const size_t needed = search.count();
  const std::optional<RewriteMade> last = needed == 0 ? std::nullopt : search.rewriteAfter(needed - 1);

  if (symptom.kind == Finding::Kind::WrongResult) {
    if (std::optional<Cause> deeper =
            findDeeperCause(suspect, search.allowing(needed), last ? last->pass : "")) {
      if (last) {
        deeper->notes.push_back(
            {"note", fmt::format("it shows once {} has rewritten {}", last->rule, last->op)});
      }
      return *deeper;
    }
  }
  if (last) {
    return {
        .pass = last->pass,
        .rule = last->rule,
        .op = last->op,
        .notes = {{"note", fmt::format("this is rewrite {}; with only those before it, the failure is gone",
                                       needed)}}};
  }
  if (!symptom.pass.empty()) {
    return {.pass = symptom.pass,
            .notes = {{"note", "the failure arises in this pass, whatever it rewrites"}}};
  }
  Cause none{.notes = {{"note", "it fails in the same way with every optional rewrite left out"}}};
  if (symptom.kind == Finding::Kind::Expectation) {
    none.notes.push_back({"help", "if a rewrite is missing, `graphspec explain` tells why it was refused"});
  }
  return none;
}

} // namespace graphspec::runner
