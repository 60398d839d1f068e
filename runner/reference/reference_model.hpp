#pragma once

#include "runner/reference/input_sampler.hpp"
#include "runner/reference/results.hpp"
#include "runner/reference/run_monitor.hpp"

namespace graphspec::runner {

/// What the reference computes for one sample.
struct ReferenceRun {
  Sample sample;
  Results expected;
  /// As `RunMonitor` counts it. Unset if the interpreter cannot run the model.
  std::optional<int64_t> cost;
  /// Whether `expected` came from the interpreter.
  bool isInterpreted = true;
};

/// A case's unoptimised model, which runs on the interpreter or on the case's other reference. The
/// interpreter always selects the samples and estimates rounding errors. The case must outlive it.
class ReferenceModel {
public:
  explicit ReferenceModel(const Case& testCase) : case_(testCase) {}

  [[nodiscard]] const Case& getCase() const { return case_; }

  /// Runs the case's own data. Raises `Error` if the reference cannot.
  [[nodiscard]] ReferenceRun runFirstSample(NamedArrays inputs);
  /// Runs the case's own data, and then generated samples until they cover the model's branches or exhaust
  /// the budget. With `onlyIndex`, that is the only generated sample.
  [[nodiscard]] std::vector<ReferenceRun> runSamples(NamedArrays firstInputs,
                                                     std::optional<size_t> onlyIndex = std::nullopt);
  /// Generates a sample of `runSamples` again.
  [[nodiscard]] Sample regenerateSample(SampleId id);

  /// Runs a sample on the interpreter, with `monitor` on each op. Raises `Error` if it cannot.
  [[nodiscard]] Results interpret(const Sample& sample, RunMonitor& monitor);
  /// Runs a sample with the rounding noise of `runIndex`. Returns nothing if the noise makes the run fail.
  [[nodiscard]] std::optional<Results> interpretWithNoise(const ReferenceRun& run, uint64_t runIndex);
  /// Whether rounding errors can make the run fail, as they can by changing an index or a shape.
  [[nodiscard]] bool failsWithNoise(const ReferenceRun& run);
  /// Returns a weight's value before training, or no array if `name` is not a weight.
  [[nodiscard]] Array getInitialWeight(const std::string& name);

private:
  /// A session keeps one interceptor, but each run has its own monitor.
  struct Forwarder final : OpInterceptor {
    void beforeOp(const OpContext& op, std::span<Array> operands) override { target->beforeOp(op, operands); }
    void afterOp(const KernelContext& call, std::span<Array> results) override {
      target->afterOp(call, results);
    }

    OpInterceptor* target = nullptr;
  };

  [[nodiscard]] Session& getSession(const Sample& sample);
  [[nodiscard]] Results runOtherReference(const Sample& sample);
  /// Tries each attempt of the sample in turn, and adds their costs to `totalCost`.
  [[nodiscard]] std::optional<ReferenceRun> runGeneratedSample(const InputSampler& sampler, size_t index,
                                                               int64_t maxCost, int64_t& totalCost);

  const Case& case_;
  BranchCoverage coverage_;
  Forwarder forwarder_;
  /// By the initializers that their inputs override.
  std::map<Strings, Session> sessions_;
  std::unique_ptr<Compiled> otherReference_;
};

/// Returns the case with the sample as its own data, and no other samples.
[[nodiscard]] Case selectSample(const Case& testCase, SampleId id);

} // namespace graphspec::runner
