#pragma once

#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// Identifies an input sample of a case, so that another process can generate it again.
struct SampleId {
  /// Sample 0 is the case's own data.
  size_t index = 0;
  /// If the reference cannot run a sample, the next attempt generates it with fewer changes.
  size_t attempt = 0;

  [[nodiscard]] bool isGenerated() const { return index > 0; }
};

/// The data for all the inputs of one step.
struct Sample {
  SampleId id;
  NamedArrays inputs;
  /// The symbolic axes whose sizes differ from the case's.
  DimBindings changedDims;
  /// The initializers that `inputs` overrides, and the case does not.
  Strings overriddenInitializers;
  /// For each generated input, its name and the description of its class.
  std::vector<std::pair<std::string, std::string_view>> inputClasses;

  /// "sample 3 (x: multiples of 0.5; N = 5)". Messages count samples from 1.
  [[nodiscard]] std::string describe() const;
};

/// Returns the case with the sample as its own data, which is then its only sample.
[[nodiscard]] Case applySample(Case testCase, const Sample& sample);

} // namespace graphspec::runner
