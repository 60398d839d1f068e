#pragma once

#include "runner/diagnostics/source.hpp"
#include "runner/spec/capabilities.hpp"

namespace graphspec::runner {

/// What must be true of a case before an expectation can tell a correct program from an incorrect one.
struct FailureCondition {
  /// The expectation's location, which identifies it across cases and `each` combinations.
  Span span;
  Requirements requirements;
  /// If it is not empty, the expectation's value makes its result the same for every program. This says why,
  /// and what to write instead.
  std::string constantReason;
};

class Bound;

/// Returns a `constantReason` if `bound` accepts every value of `quantity`, from 0 to `maxValue`. Otherwise
/// returns an empty string.
[[nodiscard]] std::string explainIfAlwaysTrue(const Bound& bound, std::string_view quantity,
                                              int64_t maxValue);

} // namespace graphspec::runner
