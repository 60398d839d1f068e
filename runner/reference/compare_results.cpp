#include "runner/reference/compare_results.hpp"

#include "engine/tensor/value.hpp"
#include "runner/reference/rounding_noise.hpp"
#include "runner/reference/tensor_comparison.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

constexpr int64_t maxPerturbedRunCount = 64;

int64_t getPerturbedRunCount(int64_t runCost, Thoroughness thoroughness) {
  const bool isFull = thoroughness == Thoroughness::Full;
  const int64_t budget = int64_t{1} << (isFull ? 33 : 28);
  return std::clamp<int64_t>(budget / std::max<int64_t>(runCost, 1), isFull ? 16 : 2, maxPerturbedRunCount);
}

/// A tensor is its own only entry.
std::span<const Array> getEntries(const Array& value) {
  return value.type().kind == ValueKind::Sequence ? entriesOf(value) : std::span(&value, 1);
}

bool hasSameStructure(const Array& lhs, const Array& rhs) {
  return lhs.type() == rhs.type() &&
         std::ranges::equal(getEntries(lhs), getEntries(rhs), {}, &Array::type, &Array::type);
}

/// An anchor or a weight that is not bit-identical to the reference's.
class ValueComparison {
public:
  ValueComparison(Mismatch identity, NamedArrays Results::* arrays, const Array* actual,
                  const Array& expected, const ComparisonRules& rules)
      : identity_(std::move(identity)), arrays_(arrays),
        allowsRoundingError_(rules.allowsRoundingError && actual != nullptr),
        isSequence_(expected.type().kind == ValueKind::Sequence) {
    if (actual == nullptr) {
      identity_.description = "the compiled model does not have it";
    } else if (!hasSameStructure(*actual, expected)) {
      identity_.description = describeStructuralDifference(*actual, expected);
    } else {
      for (const auto& [actualEntry, expectedEntry] :
           std::views::zip(getEntries(*actual), getEntries(expected))) {
        entries_.emplace_back(actualEntry, expectedEntry, rules);
      }
    }
  }

  [[nodiscard]] bool passes() const {
    return identity_.description.empty() && std::ranges::all_of(entries_, &TensorComparison::passes);
  }
  [[nodiscard]] bool mayPassLater() const { return allowsRoundingError_ && !passes(); }

  void addPerturbedRun(const Results& unperturbed, const Results& perturbed, double scale, bool isPartial) {
    if (!mayPassLater()) {
      return;
    }
    const Array& before = (unperturbed.*arrays_).at(identity_.tensor);
    const Array& after = (perturbed.*arrays_).at(identity_.tensor);
    if (!hasSameStructure(before, after)) {
      // Rounding decides this value's shape.
      identity_.description.clear();
      return;
    }
    for (auto [entry, beforeEntry, afterEntry] :
         std::views::zip(entries_, getEntries(before), getEntries(after))) {
      isPartial ? entry.addPartlyPerturbedRun(beforeEntry, afterEntry, scale)
                : entry.addPerturbedRun(beforeEntry, afterEntry, scale);
    }
  }

  void acceptUnboundedElements() {
    if (!mayPassLater()) {
      return;
    }

    std::ranges::for_each(entries_, &TensorComparison::acceptUnboundedElements);
  }

  [[nodiscard]] Mismatch getMismatch() const {
    Mismatch mismatch = identity_;
    if (const auto entry = std::ranges::find(entries_, false, &TensorComparison::passes);
        entry != entries_.end()) {
      mismatch.description =
          (isSequence_ ? fmt::format("entry {}: ", entry - entries_.begin()) : "") + entry->describeFailure();
    }
    return mismatch;
  }

private:
  static std::string describeStructuralDifference(const Array& actual, const Array& expected) {
    constexpr double anyError = std::numeric_limits<double>::max();
    return findMismatch(actual, expected, {.rtol = 0, .atol = anyError}).value();
  }

  /// Its description is set while the types, shapes or lengths differ.
  Mismatch identity_;
  NamedArrays Results::* arrays_;
  bool allowsRoundingError_;
  bool isSequence_;
  std::vector<TensorComparison> entries_;
};

ComparisonRules makeComparisonRules(const ReferenceRun& run, const Array& expected,
                                    const Tolerance& tolerance) {
  ComparisonRules rules{.tolerance = tolerance, .ignoresNonFinite = run.sample.id.isGenerated()};
  if (!run.cost) {
    // Without the interpreter, there is no estimate of the rounding error.
    rules.tolerance = tolerance.withDefaults(expected.dtype());
  }
  // A tolerance of zero asks for identical results on the case's own data.
  rules.allowsRoundingError = run.sample.id.isGenerated() || tolerance.rtol != 0 || tolerance.atol != 0;
  return rules;
}

void estimateRoundingErrors(std::span<ValueComparison> comparisons, const ReferenceRun& run,
                            ReferenceModel& reference, Thoroughness thoroughness) {
  const auto needsRun = [&] { return std::ranges::any_of(comparisons, &ValueComparison::mayPassLater); };
  if (!run.cost || !needsRun()) {
    return;
  }
  RunMonitor monitor({});
  const Results unperturbed = run.isInterpreted ? run.expected : reference.interpret(run.sample, monitor);
  const int64_t runCount = getPerturbedRunCount(*run.cost, thoroughness);
  const double scale = runCount < 16 ? 8 : 1;
  for (int64_t runIndex = 0; runIndex < runCount && needsRun(); ++runIndex) {
    if (const std::optional<Results> perturbed = reference.interpretWithNoise(run, runIndex)) {
      for (ValueComparison& comparison : comparisons) {
        comparison.addPerturbedRun(unperturbed, *perturbed, scale, RoundingNoise::isPartialRun(runIndex));
      }
    }
  }
  std::ranges::for_each(comparisons, &ValueComparison::acceptUnboundedElements);
}

} // namespace

std::vector<Mismatch> compareResults(const Results& actual, const ReferenceRun& run,
                                     ReferenceModel& reference,
                                     const std::function<Tolerance(const std::string&)>& getTolerance,
                                     Thoroughness thoroughness) {
  const Case& testCase = reference.getCase();
  std::vector<ValueComparison> comparisons;
  for (const auto& [noun, arrays] :
       {std::pair("output", &Results::anchors), std::pair("weight", &Results::weights)}) {
    for (const auto& [name, expected] : run.expected.*arrays) {
      const auto found = (actual.*arrays).find(name);
      const Array* value = found == (actual.*arrays).end() ? nullptr : &found->second;
      if (value != nullptr && *value == expected) {
        continue;
      }
      ComparisonRules rules = makeComparisonRules(run, expected, getTolerance(name));
      if (arrays == &Results::weights && run.cost) {
        rules.initialValue = reference.getInitialWeight(name);
        rules.updateCount = testCase.steps * testCase.config.dataflow.batchesPerStep;
      }
      comparisons.emplace_back(Mismatch{.noun = noun, .tensor = name}, arrays, value, expected, rules);
    }
  }
  estimateRoundingErrors(comparisons, run, reference, thoroughness);
  std::erase_if(comparisons, std::mem_fn(&ValueComparison::passes));
  return comparisons | std::views::transform(&ValueComparison::getMismatch) | std::ranges::to<std::vector>();
}

std::vector<Mismatch> compareWithReference(const Results& actual, const Case& testCase,
                                           const Tolerance& tolerance) {
  ReferenceModel reference(testCase);
  return compareResults(actual, reference.runFirstSample(testCase.makeInputs()), reference,
                        [&](const std::string&) { return tolerance; });
}

} // namespace graphspec::runner
