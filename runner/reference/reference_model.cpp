#include "runner/reference/reference_model.hpp"

#include "runner/engines/engines.hpp"
#include "runner/reference/rounding_noise.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// The limits on the total cost of a case's generated samples: for the first few, which expose the most bugs,
/// and for the others. A model that costs more still gets one generated sample, up to `maxSampledModelCost`.
constexpr size_t firstSampleCount = 4;
constexpr int64_t firstSamplesBudget = int64_t{1} << 27;
constexpr int64_t laterSamplesBudget = int64_t{1} << 24;
constexpr int64_t maxSampledModelCost = int64_t{1} << 29;
constexpr size_t maxSampleCount = 48;
/// An outcome may be impossible, so sampling stops after this many samples in a row that cover nothing new.
constexpr size_t maxSamplesWithoutProgress = 20;

/// A larger axis or trip count may make a run this much more expensive than that of the case's own data.
int64_t getMaxRunCost(int64_t firstCost) { return 4 * firstCost + (int64_t{1} << 21); }

} // namespace

Session& ReferenceModel::getSession(const Sample& sample) {
  auto session = sessions_.find(sample.overriddenInitializers);
  if (session == sessions_.end()) {
    SessionConfig config = referenceConfig(case_.config, sample.overriddenInitializers.empty()
                                                             ? case_.config.bindings
                                                             : applySample(case_, sample).config.bindings);
    session =
        sessions_
            .emplace(sample.overriddenInitializers, Session::reference(case_.model(), config, &forwarder_))
            .first;
  }
  return session->second;
}

Results ReferenceModel::interpret(const Sample& sample, RunMonitor& monitor) {
  Session& session = getSession(sample);
  forwarder_.target = &monitor;
  session.restart();
  return runSteps(session, case_, sample.inputs);
}

std::optional<Results> ReferenceModel::interpretWithNoise(const ReferenceRun& run, uint64_t runIndex) {
  // The noise may keep a loop from converging.
  RoundingNoise noise(runIndex, run.sample.id.isGenerated(), getMaxRunCost(*run.cost));
  try {
    return interpret(run.sample, noise);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool ReferenceModel::failsWithNoise(const ReferenceRun& run) {
  constexpr uint64_t runCount = 12;
  return std::ranges::any_of(std::views::iota(uint64_t{0}, runCount),
                             [&](uint64_t runIndex) { return !interpretWithNoise(run, runIndex); });
}

Array ReferenceModel::getInitialWeight(const std::string& name) {
  const Graph& graph = getSession({}).graph();
  const TensorId id = graph.findTensor(name);
  return id == TensorId::None ? Array() : graph[id].value;
}

Results ReferenceModel::runOtherReference(const Sample& sample) {
  if (!otherReference_) {
    otherReference_ = compileUnoptimised(case_, case_.model(), case_.config.bindings);
  }
  return runSteps(*otherReference_, case_, sample.inputs);
}

ReferenceRun ReferenceModel::runFirstSample(NamedArrays inputs) {
  const bool usesInterpreter = case_.reference == EngineKind::Graphspec;
  ReferenceRun run{.sample = {.inputs = std::move(inputs)}, .isInterpreted = usesInterpreter};
  try {
    RunMonitor monitor({.coverage = &coverage_});
    run.expected = interpret(run.sample, monitor);
    run.cost = monitor.getCost();
  } catch (const Error&) {
    if (usesInterpreter) {
      throw;
    }
  }
  if (!usesInterpreter) {
    run.expected = runOtherReference(run.sample);
  }
  return run;
}

std::optional<ReferenceRun> ReferenceModel::runGeneratedSample(const InputSampler& sampler, size_t index,
                                                               int64_t maxCost, int64_t& totalCost) {
  for (size_t attempt = 0; attempt < InputSampler::attemptCount; ++attempt) {
    // A run that stops covers nothing, because the engine never sees its sample.
    const std::optional<BranchCoverage> savedCoverage =
        coverage_.isComplete() ? std::nullopt : std::optional(coverage_);
    RunMonitor monitor({.coverage = &coverage_, .maxCost = maxCost, .rejectsUndefinedResults = true});
    try {
      std::optional<Sample> sample = sampler.generateSample({.index = index, .attempt = attempt});
      if (!sample) {
        continue;
      }
      Results expected = interpret(*sample, monitor);
      if (case_.reference != EngineKind::Graphspec) {
        expected = runOtherReference(*sample);
      }
      totalCost += monitor.getCost();
      return ReferenceRun{.sample = std::move(*sample),
                          .expected = std::move(expected),
                          .cost = monitor.getCost(),
                          .isInterpreted = case_.reference == EngineKind::Graphspec};
    } catch (const Error&) {
      totalCost += monitor.getCost();
      if (savedCoverage) {
        coverage_ = *savedCoverage;
      }
    }
  }
  return std::nullopt;
}

std::vector<ReferenceRun> ReferenceModel::runSamples(NamedArrays firstInputs,
                                                     std::optional<size_t> onlyIndex) {
  std::vector<ReferenceRun> runs;
  runs.push_back(runFirstSample(std::move(firstInputs)));
  const std::optional<int64_t> firstCost = runs[0].cost;
  if (!firstCost || case_.sampleCount == 1 || (!case_.sampleCount && *firstCost > maxSampledModelCost)) {
    return runs;
  }
  const InputSampler sampler(case_, getSession({}).graph(), runs[0].sample.inputs);
  const size_t minCount = sampler.getMinSampleCount();
  int64_t totalCost = 0;
  size_t lastProgressIndex = 0;
  const auto needsSample = [&](size_t index) {
    if (onlyIndex || case_.sampleCount) {
      return onlyIndex ? index == *onlyIndex : std::cmp_less(index, *case_.sampleCount);
    }
    const bool seeksCoverage =
        minCount > 1 && !coverage_.isComplete() && index <= lastProgressIndex + maxSamplesWithoutProgress;
    const int64_t budget = index <= firstSampleCount ? firstSamplesBudget : laterSamplesBudget;
    return index < maxSampleCount && (index == 1 || totalCost + *firstCost <= budget) &&
           (index <= minCount || seeksCoverage);
  };
  coverage_.recordAnchors(runs[0].expected.anchors);
  for (size_t index = onlyIndex.value_or(1); minCount > 0 && needsSample(index); ++index) {
    const size_t outcomeCount = coverage_.getOutcomeCount();
    if (std::optional<ReferenceRun> run =
            runGeneratedSample(sampler, index, getMaxRunCost(*firstCost), totalCost)) {
      coverage_.recordAnchors(run->expected.anchors);
      runs.push_back(std::move(*run));
    }
    lastProgressIndex = coverage_.getOutcomeCount() > outcomeCount ? index : lastProgressIndex;
  }
  return runs;
}

Sample ReferenceModel::regenerateSample(SampleId id) {
  // Running the case's own data selects the graph that `runSamples` gave to its sampler.
  ReferenceRun first = runFirstSample(case_.makeInputs());
  return id.isGenerated()
             ? InputSampler(case_, getSession({}).graph(), first.sample.inputs).generateSample(id).value()
             : std::move(first.sample);
}

Case selectSample(const Case& testCase, SampleId id) {
  return applySample(testCase, id.isGenerated() ? ReferenceModel(testCase).regenerateSample(id)
                                                : Sample{.inputs = testCase.makeInputs()});
}

} // namespace graphspec::runner
