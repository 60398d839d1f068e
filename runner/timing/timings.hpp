#pragma once

#include "runner/timing/growth.hpp"

namespace graphspec::runner {

/// What is known of one benchmark.
struct Timing {
  /// Its family's name ends as its own does.
  std::optional<SizedCase> sized;
  /// Whether its CPU time, which other programs disturb less, leaves some of its work out.
  bool needsWallTime = false;
  /// A difference of no more seconds than this means nothing.
  double resolution = 0;
  /// The least so far.
  std::optional<double> seconds;
};

/// By the benchmark's name.
using Timings = std::map<std::string, Timing, std::less<>>;

/// Notes each result in the timings, and passes it on under a name without the marks of manual
/// timing. At the end it adds the growth of each family, as Google Benchmark reports complexity.
class TimingReporter : public benchmark::BenchmarkReporter {
public:
  /// `next` may be null.
  TimingReporter(Timings& timings, benchmark::BenchmarkReporter* next) : timings_(timings), next_(next) {}

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& reported) override;
  void Finalize() override;

private:
  struct Family {
    Run first;
    std::map<int64_t, double> seconds;
  };

  void note(const Run& run);

  Timings& timings_;
  benchmark::BenchmarkReporter* next_;
  std::vector<Family> families_;
  std::map<std::string, size_t> familyIndices_;
};

} // namespace graphspec::runner
