#include "runner/check/failure_condition.hpp"

#include "runner/spec/bound.hpp"

namespace graphspec::runner {

std::string explainIfAlwaysTrue(const Bound& bound, std::string_view quantity, int64_t maxValue) {
  if (!bound.acceptsAllUpTo(maxValue)) {
    return {};
  }
  return fmt::format(
      "the bound \"{}\" holds for every program, because {} is always an integer from 0 to {}; "
      "give an exact value or a tighter bound",
      bound.text(), quantity, maxValue);
}

} // namespace graphspec::runner
