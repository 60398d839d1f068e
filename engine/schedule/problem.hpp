#pragma once

#include <cstdint>
#include <vector>

// The scheduler orders a plain weighted DAG, and knows nothing of ops.
namespace graphspec::schedule {

/// Nodes are numbered from 0 in source order.
using Node = uint32_t;
using Order = std::vector<Node>;

/// Memory that is live from its producer's step through its last user's.
struct Buffer {
  int64_t bytes = 0;
  Node producer = 0;
  /// Distinct descendants of the producer.
  std::vector<Node> users;
};

struct Problem {
  /// For each node, those that must run before it. They form no cycle.
  std::vector<std::vector<Node>> predecessors;
  /// For each node.
  std::vector<double> priorities;
  /// For each node, or empty. Lower ranks run first, and no edge leads to a lower one.
  std::vector<int64_t> ranks;
  std::vector<Buffer> buffers;
};

/// A valid order that aims, most important first, at: higher priorities first, the lowest peak
/// of live bytes, the lowest sum of live bytes over the steps, and source order. It is the best
/// one if the graph allows few orders. The effort is bounded by a count, never by the clock.
[[nodiscard]] Order solve(const Problem& problem);

} // namespace graphspec::schedule
