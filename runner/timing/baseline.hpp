#pragma once

#include "runner/timing/timings.hpp"

namespace graphspec::runner {

/// Earlier times, from a file of Google Benchmark's JSON, and how much slower a benchmark may get.
class Baseline {
public:
  /// Refuses a file that has no time of any of these benchmarks. `maxSlowdown` is a share.
  Baseline(std::string path, double maxSlowdown, const Timings& timings);

  /// The benchmarks whose best time so far is too slow. Refuses timings of which none can be compared.
  [[nodiscard]] Strings findSlower(const Timings& timings) const;
  /// A line for each of those, and one that sums up.
  [[nodiscard]] std::string describe(const Timings& timings) const;

private:
  [[nodiscard]] size_t countCompared(const Timings& timings) const;

  std::string path_;
  double maxSlowdown_;
  /// By name: the median of the repetitions.
  std::map<std::string, double> seconds_;
};

} // namespace graphspec::runner
