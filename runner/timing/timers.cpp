#include "runner/timing/timers.hpp"

#include "engine/device/memory_plan.hpp"
#include "runner/timing/heap.hpp"

#include <chrono>

namespace graphspec::runner {
namespace {

/// A pass's time is its median over the compiles that fit in this long. Left to itself, Google
/// Benchmark would compile a large model for hours to spend half a second in its quickest pass.
constexpr std::chrono::milliseconds passSamplingTime{50};

benchmark::Counter inBytes(int64_t bytes) {
  return {static_cast<double>(bytes), benchmark::Counter::kDefaults, benchmark::Counter::kIs1024};
}

} // namespace

void TimedCase::timeCompile(benchmark::State& state) {
  while (state.KeepRunning()) {
    std::unique_ptr<Compiled> session = engineOf(case_).compileAfresh(case_);
    state.PauseTiming();
    session.reset();
    state.ResumeTiming();
  }
  reportHeap("", state);
}

void TimedCase::timePass(std::string_view pass, benchmark::State& state) {
  while (state.KeepRunning()) {
    const auto end = std::chrono::steady_clock::now() + passSamplingTime;
    std::vector<double> samples;
    while (samples.empty() || std::chrono::steady_clock::now() < end) {
      double& seconds = samples.emplace_back();
      for (const PassRun& run : engineOf(case_).profile(case_)) {
        seconds += run.pass == pass ? run.seconds : 0;
      }
    }
    state.SetIterationTime(medianOf(std::move(samples)));
  }
  reportHeap(pass, state);
}

void TimedCase::timeRun(benchmark::State& state) {
  if (!session_) {
    session_ = engineOf(case_).compile(case_, nullptr);
    inputs_ = case_.makeInputs();
    session_->run(inputs_);
  }
  while (state.KeepRunning()) {
    session_->run(inputs_);
  }
  if (const std::optional<int64_t> arena = session_->arenaBytes()) {
    state.counters["arena_bytes"] = inBytes(*arena);
    state.counters["peak_live_bytes"] = inBytes(planMemory(session_->graph()).peakBytes);
  }
}

void TimedCase::reportHeap(std::string_view pass, benchmark::State& state) {
  if (case_.engine.kind != EngineKind::Graphspec) {
    return;
  }
  // Counting slows allocation, so it gets a compile of its own.
  if (heapPeaks_.empty()) {
    std::map<std::string_view, int64_t> peaks;
    HeapMeter meter;
    std::ignore = engineOf(case_).compile(case_, [&](const PassRun& run, const Graph&) {
      const int64_t peak = meter.takePeak();
      peaks[run.pass] = std::max(peaks[run.pass], peak);
      meter.takePeak(); // That entry is not the next pass's doing.
    });
    peaks[""] = meter.overallPeak();
    heapPeaks_ = std::move(peaks);
  }
  // A program with its own `main` may not count allocations.
  if (heapPeaks_[""] > 0) {
    state.counters["peak_heap"] = inBytes(heapPeaks_[pass]);
  }
}

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace graphspec::runner
