#pragma once

#include "engine/schedule/problem.hpp"

#include <functional>

namespace graphspec::schedule {

/// A problem in the form that the searches need.
struct Dag {
  struct Info {
    std::vector<Node> predecessors;
    std::vector<Node> successors;
    /// The buffers that the node uses.
    std::vector<size_t> uses;
    /// The bytes that it produces, and those of them that have a user.
    int64_t produced = 0;
    int64_t kept = 0;
    /// Tiers run in falling order. A node's priority draws its ancestors up into its tier, or if
    /// it is negative its descendants down, so tiers never run against an edge.
    int64_t tier = 0;
    /// The rank of its priority: 0 for priority 0, positive above. Within a tier, the searches
    /// lower the sum of urgency times position.
    int64_t urgency = 0;
  };

  explicit Dag(const Problem& problem);

  [[nodiscard]] Node size() const { return static_cast<Node>(nodes.size()); }

  std::vector<Info> nodes;
  const std::vector<Buffer>& buffers;
};

/// The valid order that always takes the ready node of the highest tier and urgency, and among
/// those the one with the lowest `rank`.
[[nodiscard]] Order listOrder(const Dag& dag, const std::function<int64_t(Node)>& rank);

} // namespace graphspec::schedule
