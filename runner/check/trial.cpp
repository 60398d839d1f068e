#include "runner/check/trial.hpp"

#include "runner/workers/activity.hpp"

namespace graphspec::runner {
namespace {

std::string outOfMemory(std::string_view doing) {
  const std::string activity = currentActivity();
  return fmt::format("{} ran out of memory{}", doing,
                     activity.empty() || activity == doing ? "" : " while " + activity);
}

} // namespace

std::optional<Fault> attempt(const Case& testCase, std::string_view doing,
                             const std::function<void()>& action) {
  announce(doing);
  try {
    action();
    return std::nullopt;
  } catch (const SpecError&) {
    throw;
  } catch (const Error& error) {
    return Fault{
        .diagnostic = {testCase.locate(error.position()), fmt::format("{} failed: {}", doing, error.what())},
        .refusal = error.what()};
  } catch (const std::bad_alloc&) {
    return Fault{.diagnostic = {testCase.locate({}), outOfMemory(doing)}};
  } catch (const std::exception& error) {
    return Fault{
        .diagnostic = {testCase.locate({}), fmt::format("internal error while {}: {}", doing, error.what())}};
  }
}

PassObserver Snapshots::observer() {
  return [this](const PassRun& run, const Graph& graph) {
    const auto requested = graphs_.find(run.pass);
    if (requested != graphs_.end() && (run.changed || !requested->second)) {
      requested->second = graph;
    }
  };
}

const Graph* Snapshots::after(std::string_view pass) const {
  const std::optional<Graph>& graph = graphs_.at(pass);
  return graph ? &*graph : nullptr;
}

Trial::Trial(const Case& testCase, const Expectations& expectations, std::unique_ptr<Compiled> compiled) {
  PassObserver afterPass;
  for (const Check& check : expectations.checks) {
    if (!check.after.empty()) {
      snapshots_.request(check.after);
      afterPass = snapshots_.observer();
    }
  }
  fault = attempt(testCase, "compiling", [&] {
    if (!compiled) {
      compiled = engineOf(testCase).compile(testCase, afterPass);
    }
    // Another engine's graph is made on demand, and that can fail too.
    if (!expectations.checks.empty()) {
      std::ignore = compiled->graph();
    }
    compiled_ = std::move(compiled);
  });
  if (compiled_ && testCase.runs) {
    fault = attempt(testCase, "running", [&] {
      inputs = testCase.makeInputs();
      results = runSteps(*compiled_, testCase, inputs);
    });
  }
}

const Graph* Trial::graph(std::string_view after) const {
  if (!after.empty()) {
    return snapshots_.after(after);
  }
  return compiled_ ? &compiled_->graph() : nullptr;
}

} // namespace graphspec::runner
