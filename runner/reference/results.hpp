#pragma once

#include "runner/engines/engine.hpp"

namespace graphspec::runner {

/// What running a case's steps gave.
struct Results {
  /// Of the last step.
  NamedArrays anchors;
  /// Empty in inference.
  NamedArrays weights;
};

/// Runs each of the case's steps on the same inputs. `program` is a `Compiled` or a `Session`.
[[nodiscard]] Results runSteps(auto& program, const Case& testCase, const NamedArrays& inputs) {
  Results results;
  for (int64_t step = 0; step < testCase.steps; ++step) {
    results.anchors = program.run(inputs);
  }
  if (testCase.config.training) {
    results.weights = program.weights();
  }
  return results;
}

} // namespace graphspec::runner
