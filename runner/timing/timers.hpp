#pragma once

#include "runner/engines/engine.hpp"

#include <benchmark/benchmark.h>

namespace graphspec::runner {

/// A case, and what its benchmarks share. Each raises what compiling or running it raises.
class TimedCase {
public:
  explicit TimedCase(Case testCase) : case_(std::move(testCase)) {}

  [[nodiscard]] const Case& testCase() const { return case_; }

  void timeCompile(benchmark::State& state);
  /// It needs manual timing, and one iteration is enough.
  void timePass(std::string_view pass, benchmark::State& state);
  void timeRun(benchmark::State& state);

private:
  /// An empty `pass` stands for the whole compile.
  void reportHeap(std::string_view pass, benchmark::State& state);

  Case case_;
  std::unique_ptr<Compiled> session_;
  NamedArrays inputs_;
  std::map<std::string_view, int64_t> heapPeaks_;
};

/// Of at least one value.
[[nodiscard]] double medianOf(std::vector<double> values);

} // namespace graphspec::runner
