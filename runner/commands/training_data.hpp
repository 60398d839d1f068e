#pragma once

#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// Data for several steps of training, cut into consecutive batches and reused cyclically.
class TrainingData {
public:
  TrainingData() = default;
  /// An array holds rows of the input, or whole batches along extra axes in front. Each must fill
  /// a whole number of steps: the same number as the others, or one.
  TrainingData(const NamedArrays& arrays, const Case& testCase);

  /// The inputs of the step that starts after this many batches.
  [[nodiscard]] NamedArrays step(uint64_t batchesBefore) const;

private:
  /// Each has one entry for each batch.
  NamedArrays batches_;
  int64_t batchesPerStep_ = 1;
};

} // namespace graphspec::runner
