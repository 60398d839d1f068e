#pragma once

#include "runner/spec/spec.hpp"

#include <benchmark/benchmark.h>

namespace graphspec::runner {

/// A case among those that differ from it only along the size axis.
struct SizedCase {
  /// Their names, with `*` for the size.
  std::string family;
  int64_t size = 0;
};

/// One for each of the cases, or none if there is no size axis. Of the axes that have only positive
/// integers, and more than one, that is the one named `size`, or else the one that goes highest.
[[nodiscard]] std::vector<SizedCase> findSizes(const Spec& spec, std::span<const size_t> cases);

struct Growth {
  benchmark::BigO order = benchmark::o1;
  /// What the order is multiplied by, in seconds.
  double coefficient = 0;
  /// The root mean square of the errors, as a share of the times.
  double error = 0;
};

/// The best fit to the seconds that each size took. The errors are relative, so that the largest
/// size does not decide alone.
[[nodiscard]] Growth fitGrowth(const std::map<int64_t, double>& seconds);

} // namespace graphspec::runner
