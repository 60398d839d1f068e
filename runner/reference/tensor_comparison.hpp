#pragma once

#include "engine/tensor/compare.hpp"

namespace graphspec::runner {

struct ComparisonRules {
  /// The spec's tolerance. Its `rtol` scales the largest expected magnitude in the tensor.
  Tolerance tolerance;
  /// Whether an expected NaN or infinity accepts any value.
  bool ignoresNonFinite = false;
  /// False if only `tolerance` allows an error.
  bool allowsRoundingError = true;
  /// For a trained weight, its value before training. The error is then relative to the change.
  Array initialValue;
  /// For a trained weight, how many times it was rounded to its type.
  int64_t updateCount = 0;
};

/// Compares a tensor with the reference's, each element within a bound of its own:
/// 4 × eps × |expected| + 4 × the largest deviation of that element in any perturbed run.
class TensorComparison {
public:
  /// `actual` and `expected` must be tensors of the same type and shape.
  TensorComparison(Array actual, Array expected, const ComparisonRules& rules);

  /// Widens the bounds by how far rounding noise moved the tensor from `unperturbed` to `perturbed`. The
  /// deviations are multiplied by `scale`.
  void addPerturbedRun(const Array& unperturbed, const Array& perturbed, double scale = 1);

  /// The same, for a run in which only some ops had noise. It is left out of the statistics of the runs.
  void addPartlyPerturbedRun(const Array& unperturbed, const Array& perturbed, double scale = 1);
  /// Call it after the last perturbed run. It accepts the elements that the runs cannot bound: those next to
  /// a pole, and those whose deviations have a heavy tail.
  void acceptUnboundedElements();

  /// Whether every element is within its bound so far.
  [[nodiscard]] bool passes() const { return failingElements_.empty(); }
  /// Names the element that is furthest outside its bound. The comparison must not pass.
  [[nodiscard]] std::string describeFailure() const;

private:
  struct Element {
    int64_t index;
    double error;
    /// The bound without any deviation.
    double baseBound;
    double deviation = 0;

    [[nodiscard]] double getBound() const { return baseBound + 4 * deviation; }
  };

  /// How often and how far an element moved in the perturbed runs.
  struct Movement {
    int count = 0;
    /// How many of those movements were too large for a few ulps.
    int jumpCount = 0;
    double maxDistance = 0;
    double totalDistance = 0;
  };

  [[nodiscard]] bool acceptsRun(const Array& unperturbed, const Array& perturbed) const;
  [[nodiscard]] bool areFailuresRareJumps() const;

  Array actual_;
  Array expected_;
  std::vector<Element> failingElements_;
  /// For each element.
  std::vector<Movement> movements_;
  int runCount_ = 0;
};

} // namespace graphspec::runner
