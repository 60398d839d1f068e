#pragma once

#include "engine/ir/graph.hpp"

#include <vector>

namespace graphspec {

/// What an op costs on the modelled device. docs/tiles.md gives the formulas.
struct OpCost {
  /// The bytes that reach a tile from elsewhere.
  int64_t exchangeBytes = 0;
  int64_t cycles = 0;

  void operator+=(const OpCost& other) {
    exchangeBytes += other.exchangeBytes;
    cycles += other.cycles;
  }
};

struct CostEstimate {
  /// By op id.
  std::vector<OpCost> ops;
  /// For one batch. The IPUs of a pipeline work side by side, so only the cycles of the busiest count.
  OpCost total;
};

/// The graph must have its tile map.
[[nodiscard]] CostEstimate estimateCosts(const Graph& graph);

} // namespace graphspec
