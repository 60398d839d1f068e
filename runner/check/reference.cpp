#include "runner/check/reference.hpp"

#include "engine/support/activity.hpp"
#include "runner/check/op_notes.hpp"
#include "runner/reference/float_format.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// Samples that cost less are computed again faster than they are stored.
constexpr int64_t minCachedCost = int64_t{1} << 16;

std::string makeReferenceKey(const Case& testCase) {
  return fmt::format("{} {}", testCase.config.batchesPerRun(), testCase.referenceInputs.json());
}

size_t countBytes(const std::vector<ReferenceRun>& runs) {
  size_t bytes = 0;
  for (const ReferenceRun& run : runs) {
    for (const NamedArrays* arrays : {&run.sample.inputs, &run.expected.anchors, &run.expected.weights}) {
      for (const Array& array : *arrays | std::views::values) {
        bytes += array.bytes();
      }
    }
  }
  return bytes;
}

const Array& getExpected(const ReferenceRun& run, const std::string& tensor) {
  const auto anchor = run.expected.anchors.find(tensor);
  return anchor != run.expected.anchors.end() ? anchor->second : run.expected.weights.at(tensor);
}

bool hasOnlyNonFinite(const Array& array) {
  return array.elements() > 0 && countNonFinite(array) == array.elements();
}

class ReferenceCheck {
public:
  ReferenceCheck(const Case& testCase, Trial& trial, const Expectations& expectations)
      : case_(testCase), trial_(trial), expectations_(expectations), reference_(testCase) {}

  Findings run(ReferenceCache& cache, std::optional<size_t> onlySampleIndex) {
    Findings findings;
    const std::optional<Fault> fault = attempt(case_, "running the reference", [&] {
      runSamples(cache, onlySampleIndex);
      for (auto run = runs_->begin(); run != runs_->end() && findings.empty(); ++run) {
        findings = checkSample(*run);
      }
    });
    return fault ? Findings{fault->asFinding()} : findings.empty() ? checkFiniteness() : findings;
  }

private:
  void runSamples(ReferenceCache& cache, std::optional<size_t> onlySampleIndex) {
    runs_ = cache.isEmpty() ? nullptr : cache.find(makeReferenceKey(case_));
    if (runs_) {
      return;
    }
    runs_ = std::make_shared<const std::vector<ReferenceRun>>(
        reference_.runSamples(trial_.inputs, onlySampleIndex));
    if (runs_->front().cost.value_or(minCachedCost) * std::ssize(*runs_) >= minCachedCost) {
      cache.insert(makeReferenceKey(case_), runs_, countBytes(*runs_));
    }
  }

  /// A spec's `atol` is meant for the magnitudes of its own data, so it grows with those of another sample.
  [[nodiscard]] Tolerance getTolerance(const ReferenceRun& run, const std::string& tensor) const {
    Tolerance tolerance = expectations_.getReferenceTolerance(tensor);
    if (tolerance.atol.value_or(0) == 0) {
      return tolerance;
    }
    const double firstMagnitude = findMaxMagnitude(getExpected(runs_->front(), tensor));
    if (firstMagnitude > *tolerance.atol) {
      *tolerance.atol *= std::max(1.0, findMaxMagnitude(getExpected(run, tensor)) / firstMagnitude);
    } else if (firstMagnitude > 0) {
      // It would accept any result.
      tolerance.atol.reset();
    }
    return tolerance;
  }

  [[nodiscard]] Results runEngine(const Sample& sample) {
    if (sample.overriddenInitializers.empty()) {
      trial_.getCompiled().restart();
      return runSteps(trial_.getCompiled(), case_, sample.inputs);
    }
    const Case variant = applySample(case_, sample);
    return runSteps(*engineOf(variant).compile(variant, nullptr), variant, sample.inputs);
  }

  /// Whether a correct engine may refuse a generated sample that the reference ran.
  [[nodiscard]] bool mayRefuse(const ReferenceRun& run) {
    if (case_.config.device.tileBytes && !run.sample.changedDims.empty()) {
      return true;
    }
    // ONNX Runtime's kernels accept fewer shapes and values than ONNX allows, whatever its optimizers do.
    if (case_.engine.kind == EngineKind::OnnxRuntime) {
      Case unoptimised = applySample(case_, run.sample);
      unoptimised.engine.options.level = "none";
      if (Trial(unoptimised, {}).fault) {
        return true;
      }
    }
    return reference_.failsWithNoise(run);
  }

  [[nodiscard]] Findings checkSample(const ReferenceRun& run) {
    Findings findings;
    Results generatedResults;
    if (run.sample.id.isGenerated()) {
      if (const std::optional<Fault> fault =
              attempt(case_, "running", [&] { generatedResults = runEngine(run.sample); })) {
        if (fault->refusal && mayRefuse(run)) {
          return {};
        }
        findings.push_back(fault->asFinding());
      }
    }
    if (findings.empty()) {
      announce("running the reference");
      for (const Mismatch& mismatch :
           compareResults(run.sample.id.isGenerated() ? generatedResults : *trial_.results, run, reference_,
                          [&](const std::string& tensor) { return getTolerance(run, tensor); })) {
        findings.push_back(makeFinding(mismatch, getTolerance(run, mismatch.tensor)));
      }
    }
    for (Finding& finding : findings) {
      finding.sample = run.sample.id;
      finding.diagnostic.notes.insert(finding.diagnostic.notes.begin(), {"input", run.sample.describe()});
    }
    return findings;
  }

  [[nodiscard]] Finding makeFinding(const Mismatch& mismatch, const Tolerance& tolerance) const {
    Diagnostic diagnostic(case_.locate({}), fmt::format("reference check: {} '{}': {}", mismatch.noun,
                                                        mismatch.tensor, mismatch.description));
    // Another engine would have to compile again to show its graph.
    if (case_.engine.isOurs()) {
      const Graph& graph = *trial_.graph({});
      if (const TensorId id = graph.findTensor(mismatch.tensor);
          id != TensorId::None && graph[id].producer != OpId::None) {
        diagnostic.notes.push_back(noteOn(graph, graph[id].producer));
      }
    }
    return {.diagnostic = std::move(diagnostic),
            .refutes = false,
            .kind = Finding::Kind::WrongResult,
            .tolerance = tolerance};
  }

  /// A wrong program gives NaN just as well, so a result that is never finite must be what the spec is about.
  [[nodiscard]] Findings checkFiniteness() const {
    Findings findings;
    if (expectations_.checks.empty()) {
      return findings;
    }
    const Results& first = runs_->front().expected;
    for (const auto& [key, arrays] :
         {std::pair("outputs", &first.anchors), std::pair("weights", &first.weights)}) {
      for (const std::string& name : *arrays | std::views::keys) {
        const auto isNonFinite = [&](const ReferenceRun& run) {
          return hasOnlyNonFinite(getExpected(run, name));
        };
        if (std::ranges::all_of(*runs_, isNonFinite) &&
            !expectations_.tensorsWithExpectedValues.contains(name)) {
          findings.push_back(
              {.diagnostic =
                   {case_.locate({}),
                    fmt::format("reference check: every element of '{}' is NaN or infinite in every "
                                "sample, so comparing it shows nothing",
                                name),
                    {{"help", fmt::format("give data within the domains of the ops, or expect these "
                                          "values under {}",
                                          key)}}},
               .refutes = false,
               .meetsXfail = false});
        }
      }
    }
    return findings;
  }

  const Case& case_;
  Trial& trial_;
  const Expectations& expectations_;
  ReferenceModel reference_;
  std::shared_ptr<const std::vector<ReferenceRun>> runs_;
};

} // namespace

Findings checkReference(const Case& testCase, Trial& trial, const Expectations& expectations,
                        ReferenceCache& cache, std::optional<size_t> onlySampleIndex) {
  return ReferenceCheck(testCase, trial, expectations).run(cache, onlySampleIndex);
}

} // namespace graphspec::runner
