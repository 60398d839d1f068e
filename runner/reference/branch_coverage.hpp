#pragma once

#include "engine/ir/op_context.hpp"

#include <unordered_map>

namespace graphspec::runner {

/// Records which outcomes of each op's `Branching` have occurred, over all the samples of a case.
class BranchCoverage {
public:
  /// For any op but one with `Branching::TripCount`.
  void recordCall(const KernelContext& call);
  void recordTripCount(const Op& op, int64_t tripCount);
  /// An anchor is covered once it has two different finite values.
  void recordAnchors(const NamedArrays& anchors);

  /// Whether every outcome of every recorded op and anchor has occurred.
  [[nodiscard]] bool isComplete() const { return missingOutcomeCount_ == 0; }
  /// How many different outcomes have occurred.
  [[nodiscard]] size_t getOutcomeCount() const { return outcomeCount_; }

private:
  /// A bit for each outcome.
  using Outcomes = unsigned;

  /// Calls `observe` for the outcomes that occurred, unless all of `possible` already have.
  void record(const std::string& name, Outcomes possible, const std::function<Outcomes()>& observe);

  std::unordered_map<std::string, Outcomes> missingOutcomes_;
  std::unordered_map<std::string, double> firstAnchorValues_;
  size_t missingOutcomeCount_ = 0;
  size_t outcomeCount_ = 0;
};

} // namespace graphspec::runner
