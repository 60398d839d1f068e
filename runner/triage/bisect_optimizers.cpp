#include "runner/check/trial.hpp"
#include "runner/engines/engines.hpp"
#include "runner/engines/onnxruntime/optimizers.hpp"
#include "runner/reference/compare_results.hpp"
#include "runner/triage/apart.hpp"
#include "runner/triage/bisect.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

using Optimizers = std::vector<const ort::Optimizer*>;

/// Those that the case leaves on. Rules stand for the transformers that apply them.
Optimizers enabledIn(const Case& testCase) {
  const std::vector<ort::Optimizer>& all = ort::optimizers(testCase.engine.tools);
  Optimizers enabled;
  for (const ort::Optimizer& optimizer : all) {
    if (optimizer.switchable && !std::ranges::contains(all, optimizer.name, &ort::Optimizer::transformer) &&
        !std::ranges::contains(testCase.engine.options.disable, Value(std::string(optimizer.name)))) {
      enabled.push_back(&optimizer);
    }
  }
  return enabled;
}

Case keepingOnly(const Case& testCase, const Optimizers& kept) {
  Case variant = testCase;
  for (const ort::Optimizer* optimizer : enabledIn(testCase)) {
    if (!std::ranges::contains(kept, optimizer)) {
      variant.engine.options.disable.emplace_back(std::string(optimizer->name));
    }
  }
  return variant;
}

/// Optimizers that are enough for the symptom, none of which it can do without; the latest first.
Optimizers findNeeded(const Suspect& suspect) {
  Optimizers needed;
  Optimizers candidates = enabledIn(suspect.testCase);
  const auto recursWith = [&](size_t count) {
    Optimizers kept = needed;
    kept.append_range(candidates | std::views::take(count));
    return suspect.recursIn(keepingOnly(suspect.testCase, kept));
  };
  while (!candidates.empty() && !recursWith(0)) {
    candidates.resize(findBoundary(0, candidates.size(), recursWith));
    needed.push_back(candidates.back());
    candidates.pop_back();
  }
  return needed;
}

/// The transformers that changed the graph, in order. None if the session cannot be made.
Strings changersOf(const Case& variant, const WorkerLimits& limits) {
  const auto list = [&] {
    Strings names;
    std::ignore = attempt(variant, "compiling", [&] {
      for (const PassRun& run : engineOf(variant).profile(variant)) {
        names.insert(names.end(), run.changed ? 1 : 0, std::string(run.pass));
      }
    });
    return names;
  };
  return apart(list, limits).value_or(Strings());
}

/// Whether ONNX Runtime's graph is right when the reference runs it.
bool keepsMeaning(const Case& variant, const Tolerance& tolerance) {
  const NamedArrays inputs = variant.makeInputs();
  const Bindings bindings{.dims = variant.config.bindings.dims, .inputs = variant.config.bindings.inputs};
  const Model optimised = optimiseWithOnnxRuntime(variant);
  return compareWithReference(runSteps(*interpretModel(variant, optimised, bindings), variant, inputs),
                              variant, tolerance)
      .empty();
}

Cause blameTheUnswitchable(const Suspect& suspect) {
  const Case bare = keepingOnly(suspect.testCase, {});
  const Note persists{"note", "it fails in the same way with every optimizer off that can be"};
  const Symptom& symptom = suspect.symptom;
  const Strings changers = changersOf(bare, suspect.limits);
  const bool isWrong = symptom.kind == Finding::Kind::WrongResult;
  if (changers.empty() ||
      (isWrong &&
       apart([&] { return keepsMeaning(bare, symptom.tolerance); }, suspect.limits).value_or(false))) {
    return {.pass = symptom.kind == Finding::Kind::Expectation ? "" : "kernels", .notes = {persists}};
  }
  return {
      .pass = changers.front(),
      .notes = {persists, {"note", "this one cannot be switched off, and is the first to change the graph"}}};
}

} // namespace

Cause bisectOptimizers(const Suspect& suspect) {
  Optimizers needed = findNeeded(suspect);
  if (needed.empty()) {
    return blameTheUnswitchable(suspect);
  }
  // Transformers repeat, so an earlier one may act last. The others only prepare the way for that one.
  const auto transformerOf = [](const ort::Optimizer* each) {
    return each->transformer.empty() ? each->name : each->transformer;
  };
  const Strings changers =
      needed.size() > 1 ? changersOf(keepingOnly(suspect.testCase, needed), suspect.limits) : Strings();
  const auto changesSince = [&](const ort::Optimizer* each) {
    const auto last = std::ranges::find_last(changers, transformerOf(each));
    return last.empty() ? changers.size() + 1 : last.size();
  };
  std::iter_swap(needed.begin(), std::ranges::min_element(needed, {}, changesSince));

  const ort::Optimizer& culprit = *needed.front();
  Cause cause{.pass = std::string(transformerOf(&culprit)), .rule = std::string(culprit.name)};
  for (const ort::Optimizer* other : std::span(needed).subspan(1)) {
    cause.notes.push_back({"with", fmt::format("{}, without which it does not happen", other->name)});
  }
  Case without = suspect.testCase;
  without.engine.options.disable.emplace_back(cause.rule);
  cause.notes.push_back(
      suspect.recursIn(without)
          ? Note{"note", "with only this one off, other optimizers fail in the same way"}
          : Note{"help", fmt::format(R"(--set 'options.disable=["{}"]' avoids it)", cause.rule)});
  return cause;
}

} // namespace graphspec::runner
