#pragma once

#include "engine/interpret/op_interceptor.hpp"
#include "runner/reference/branch_coverage.hpp"

#include <limits>

namespace graphspec::runner {

/// Watches one run of the reference: it counts the cost, records branch coverage, and can stop the run with
/// an `Error`. The cost counts elements and multiplications, so it is the same on every machine.
class RunMonitor : public OpInterceptor {
public:
  struct Settings {
    /// Null records nothing.
    BranchCoverage* coverage = nullptr;
    /// The run stops before an op that would take its cost past this.
    int64_t maxCost = std::numeric_limits<int64_t>::max();
    /// Whether the run stops at an op whose result ONNX does not define.
    bool rejectsUndefinedResults = false;
  };

  explicit RunMonitor(const Settings& settings) : settings_(settings) {}

  void beforeOp(const OpContext& op, std::span<Array> operands) override;
  void afterOp(const KernelContext& call, std::span<Array> results) override;

  [[nodiscard]] int64_t getCost() const { return cost_; }

private:
  /// A loop that is running.
  struct ActiveLoop {
    const Graph* body;
    int64_t bodyOpRunCount = 0;
  };

  void addCost(double cost);

  Settings settings_;
  int64_t cost_ = 0;
  std::vector<ActiveLoop> activeLoops_;
};

} // namespace graphspec::runner
