#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graphspec::passes {

/// Cuts a row of items into `parts` runs, or one for each item if there are fewer, and gives
/// each item's run. The heaviest run is within a tenth of the least possible. Among such cuts it
/// takes the cheapest, where cutting ahead of item i costs `prices[i]`, and then the most even.
[[nodiscard]] std::vector<int64_t> cutBalanced(std::span<const int64_t> loads,
                                               std::span<const int64_t> prices, int64_t parts);

} // namespace graphspec::passes
