#pragma once

#include "engine/passes/pipeline.hpp"
#include "engine/runtime/kernel_run.hpp"
#include "runner/commands/command.hpp"

#include <chrono>

namespace graphspec::runner {

/// Spans of time, for a file in the Chrome trace format, which Perfetto opens.
class Trace {
public:
  /// Records the passes of a compile that starts now, and the verifier after each, and then calls
  /// `next`, if there is one. The trace must outlive it.
  [[nodiscard]] PassObserver observePasses(PassObserver next);

  /// Records the kernels of a run, up to a limit. The trace must outlive it.
  [[nodiscard]] KernelObserver observeKernels();

  void write(const std::string& path) const;

private:
  using Clock = std::chrono::steady_clock;

  /// A viewer nests it under the spans that contain it.
  struct Span {
    std::string name;
    std::string category;
    Clock::time_point start;
    Clock::time_point end;
    /// Names and values, shown when the span is selected.
    std::vector<std::pair<std::string, std::string>> details;
    /// A row of the timeline: 0 for the compiler, and then one for each IPU.
    int64_t track = 0;
  };

  Clock::time_point origin_ = Clock::now();
  Clock::time_point passStart_;
  std::vector<Span> spans_;
  size_t kernels_ = 0;
};

/// `--trace`
[[nodiscard]] Flag traceFlag(std::string& path);

} // namespace graphspec::runner
