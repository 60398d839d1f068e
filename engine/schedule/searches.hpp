#pragma once

#include "engine/schedule/timeline.hpp"

#include <optional>

namespace graphspec::schedule {

/// The most nodes that a small graph has.
inline constexpr Step smallGraph = 256;

/// The best order, if the graph has few enough sets of nodes that can have run so far.
[[nodiscard]] std::optional<Order> searchExhaustively(const Dag& dag);

/// Moves one node at a time while that lowers the cost or, at equal cost, restores source order.
/// On a small graph it stops only when no such move is left.
[[nodiscard]] Order improveByMoves(const Dag& dag, const Order& start);

/// Whether it is quick to prove that `lowerPeak` has nothing to find.
[[nodiscard]] bool hasLeastPeak(const Dag& dag, const Order& order);

/// Looks for a lower peak, and leaves priorities as they are. It pays little heed to the sum.
[[nodiscard]] Order lowerPeak(const Dag& dag, const Order& start);

} // namespace graphspec::schedule
