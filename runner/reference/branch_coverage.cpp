#include "runner/reference/branch_coverage.hpp"

#include "engine/ir/op_def.hpp"
#include "engine/tensor/layout.hpp"
#include "engine/tensor/value.hpp"

#include <bit>
#include <cmath>

namespace graphspec::runner {
namespace {

constexpr unsigned oneOutcome = 0b1;
constexpr unsigned twoOutcomes = 0b11;
constexpr unsigned threeOutcomes = 0b111;

bool isNumericTensor(const Array& array) {
  return array && array.type().isTensor() && array.dtype() != DType::String;
}

unsigned classifyOrder(double lhs, double rhs) {
  return (lhs < rhs ? 1U : 0U) | (lhs == rhs ? 2U : 0U) | (lhs > rhs ? 4U : 0U);
}

unsigned classifyElements(const Array& array, const auto& classify) {
  unsigned outcomes = 0;
  for (const double value : array.toDoubles()) {
    outcomes |= classify(value);
  }
  return outcomes;
}

unsigned classifyComparison(const Array& lhs, const Array& rhs) {
  const Shape shape = broadcastShapes(lhs.shape(), rhs.shape());
  const std::vector<double> left = lhs.toDoubles();
  const std::vector<double> right = rhs.toDoubles();
  unsigned outcomes = 0;
  forEachRow<2>(
      {Layout::dense(lhs.shape()).broadcastTo(shape), Layout::dense(rhs.shape()).broadcastTo(shape)},
      [&](const auto& offsets, const auto& strides, int64_t length) {
        for (int64_t index = 0; index < length; ++index) {
          outcomes |=
              classifyOrder(left[offsets[0] + index * strides[0]], right[offsets[1] + index * strides[1]]);
        }
      });
  return outcomes;
}

unsigned classifyFraction(double value) {
  const double fraction = value - std::floor(value);
  return fraction == 0 ? 1U : fraction == 0.5 ? 2U : 4U;
}

unsigned classifyFiniteness(double value) { return std::isfinite(value) ? 1U : std::isinf(value) ? 2U : 4U; }

} // namespace

void BranchCoverage::record(const std::string& name, Outcomes possible,
                            const std::function<Outcomes()>& observe) {
  const auto [entry, isNew] = missingOutcomes_.try_emplace(name, possible);
  missingOutcomeCount_ += isNew ? std::popcount(possible) : 0;
  Outcomes& missing = entry->second;
  const Outcomes newOutcomes = missing == 0 ? 0 : observe() & missing;
  missing &= ~newOutcomes;
  missingOutcomeCount_ -= std::popcount(newOutcomes);
  outcomeCount_ += std::popcount(newOutcomes);
}

void BranchCoverage::recordCall(const KernelContext& call) {
  const Op& op = call.op();
  const Array operand = contentsOf(call.input(0));
  if (!isNumericTensor(operand)) {
    return;
  }
  const auto recordElements = [&](Outcomes possible, auto classify) {
    record(op.name, possible, [&] { return classifyElements(operand, classify); });
  };
  switch (op.def->branching) {
  case Branching::Condition:
    return recordElements(twoOutcomes, [](double value) { return value == 0 ? 1U : 2U; });
  case Branching::Sign:
    return recordElements(threeOutcomes, [](double value) { return classifyOrder(value, 0); });
  case Branching::Fraction: return recordElements(threeOutcomes, classifyFraction);
  case Branching::Finiteness: return recordElements(threeOutcomes, classifyFiniteness);
  case Branching::Ordering:
    // If all the elements are equal, there is a tie along any axis and in any window.
    return record(op.name, oneOutcome, [&] {
      const std::vector<double> values = operand.toDoubles();
      return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end() ? 1U : 0U;
    });
  case Branching::Comparison:
    for (size_t index = 1; index < call.inputCount(); ++index) {
      if (isNumericTensor(call.input(index))) {
        record(fmt::format("{} input {}", op.name, index), threeOutcomes,
               [&] { return classifyComparison(operand, call.input(index)); });
      }
    }
    return;
  case Branching::None:
  case Branching::TripCount: return;
  }
}

void BranchCoverage::recordTripCount(const Op& op, int64_t tripCount) {
  record(op.name, threeOutcomes, [&] { return classifyOrder(static_cast<double>(tripCount), 1); });
}

void BranchCoverage::recordAnchors(const NamedArrays& anchors) {
  for (const auto& [name, array] : anchors) {
    if (isNumericTensor(array) && array.elements() > 0) {
      record(name + " anchor", oneOutcome, [&] {
        std::vector<double> values = array.toDoubles();
        std::erase_if(values, [](double value) { return !std::isfinite(value); });
        const double first =
            values.empty() ? 0 : firstAnchorValues_.try_emplace(name, values[0]).first->second;
        return std::ranges::any_of(values, [&](double value) { return value != first; }) ? 1U : 0U;
      });
    }
  }
}

} // namespace graphspec::runner
