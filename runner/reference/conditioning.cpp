#include "runner/reference/conditioning.hpp"

#include "engine/tensor/value.hpp"
#include "runner/reference/float_format.hpp"
#include "runner/reference/reference_model.hpp"

#include <ranges>

namespace graphspec::runner {

bool isWellConditioned(const Case& testCase) {
  try {
    ReferenceModel reference(testCase);
    ReferenceRun run{.sample = {.inputs = testCase.makeInputs()}};
    RunMonitor monitor({.rejectsUndefinedResults = true});
    Results results = reference.interpret(run.sample, monitor);
    run.cost = monitor.getCost();
    results.anchors.merge(results.weights);
    return std::ranges::all_of(withEntriesApart(results.anchors) | std::views::values,
                               [](const Array& array) { return countNonFinite(array) == 0; }) &&
           !reference.failsWithNoise(run);
  } catch (const Error&) {
    return false;
  }
}

} // namespace graphspec::runner
