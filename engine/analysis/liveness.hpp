#pragma once

#include "engine/ir/graph.hpp"

#include <vector>

namespace graphspec {

/// Memory that an op takes for an output. It is live from that op through the last of its users,
/// in whatever order they run.
struct Storage {
  /// The first tensor to live there.
  TensorId tensor;
  int64_t bytes = 0;
  /// The ops that read any tensor which lives there, each once.
  std::vector<OpId> users;
};

/// In the order of the graph's list. Inputs, weights, constants and their aliases have none.
[[nodiscard]] std::vector<Storage> findStorage(const Graph& graph);

} // namespace graphspec
