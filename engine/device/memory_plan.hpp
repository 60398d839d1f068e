#pragma once

#include "engine/ir/graph.hpp"

#include <vector>

namespace graphspec {

/// Storage that is live from step `first` through step `last`.
struct Lifetime {
  int64_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

/// The memory that a graph's ops produce, over `executionOrder`. Aliases share storage, anchors
/// leave when produced, and inputs, weights, constants and their aliases do not count.
struct MemoryPlan {
  struct Allocation {
    /// The first tensor to live there.
    TensorId tensor;
    Lifetime lifetime;
  };

  std::vector<OpId> schedule;
  /// In the order that they are made.
  std::vector<Allocation> allocations;
  /// For each step.
  std::vector<int64_t> liveBytes;
  int64_t peakBytes = 0;
};

/// With `ipu`, the plan has only the storage on that IPU.
[[nodiscard]] MemoryPlan planMemory(const Graph& graph, std::optional<int64_t> ipu = std::nullopt);

} // namespace graphspec
