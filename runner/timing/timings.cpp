#include "runner/timing/timings.hpp"

namespace graphspec::runner {
namespace {

using BenchmarkRun = benchmark::BenchmarkReporter::Run;

/// The two rows, `BigO` and `RMS`, that Google Benchmark's own fit would give.
std::vector<BenchmarkRun> growthRows(const BenchmarkRun& member, const Growth& growth) {
  const auto row = [&](const char* name, double value) {
    BenchmarkRun run;
    run.run_name = member.run_name;
    run.family_index = member.family_index;
    run.per_family_instance_index = 0;
    run.run_type = BenchmarkRun::RT_Aggregate;
    run.aggregate_name = name;
    run.repetitions = member.repetitions;
    run.repetition_index = BenchmarkRun::no_repetition_index;
    run.iterations = 0;
    run.time_unit = benchmark::kNanosecond;
    run.real_accumulated_time = run.cpu_accumulated_time = value;
    run.complexity = growth.order;
    return run;
  };
  BenchmarkRun order = row("BigO", growth.coefficient);
  order.report_big_o = true;
  // Reporters multiply even this share by the time unit.
  BenchmarkRun error = row("RMS", growth.error / benchmark::GetTimeUnitMultiplier(order.time_unit));
  error.report_rms = true;
  error.aggregate_unit = benchmark::kPercentage;
  return {order, error};
}

} // namespace

bool TimingReporter::ReportContext(const Context& context) {
  return next_ == nullptr || next_->ReportContext(context);
}

void TimingReporter::ReportRuns(const std::vector<Run>& reported) {
  std::vector<Run> runs = reported;
  for (Run& run : runs) {
    if (!run.run_name.time_type.empty()) {
      run.run_name.time_type.clear();
      run.run_name.iterations.clear();
      run.cpu_accumulated_time = run.real_accumulated_time;
    }
    if (run.skipped == benchmark::internal::NotSkipped &&
        (run.run_type == Run::RT_Iteration || run.aggregate_name == "median")) {
      note(run);
    }
  }
  if (next_ != nullptr) {
    next_->ReportRuns(runs);
  }
}

void TimingReporter::note(const Run& run) {
  Timing& timing = timings_.at(run.run_name.function_name);
  const double seconds = (timing.needsWallTime ? run.GetAdjustedRealTime() : run.GetAdjustedCPUTime()) /
                         benchmark::GetTimeUnitMultiplier(run.time_unit);
  timing.seconds = std::min(seconds, timing.seconds.value_or(seconds));
  if (timing.sized) {
    const auto [entry, isNew] = familyIndices_.try_emplace(timing.sized->family, families_.size());
    if (isNew) {
      families_.emplace_back(run).first.run_name.function_name = timing.sized->family;
    }
    families_[entry->second].seconds[timing.sized->size] = *timing.seconds;
  }
}

void TimingReporter::Finalize() {
  if (next_ == nullptr) {
    return;
  }
  for (const Family& family : families_) {
    if (family.seconds.size() > 1) {
      next_->ReportRuns(growthRows(family.first, fitGrowth(family.seconds)));
    }
  }
  next_->Finalize();
}

} // namespace graphspec::runner
