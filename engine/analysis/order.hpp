#pragma once

#include "engine/ir/graph.hpp"

#include <vector>

namespace graphspec {

/// Calls `visit` for each op that must run directly before `op`, by data or by constraint. It may
/// name one twice.
template <typename Visit> void forEachPredecessor(const Graph& graph, const Op& op, const Visit& visit) {
  for (const TensorId input : op.inputs) {
    if (input != TensorId::None && graph[input].producer != OpId::None) {
      visit(graph[input].producer);
    }
  }
  std::ranges::for_each(op.after, visit);
}

/// By op id: the op's index in `order`.
[[nodiscard]] std::vector<size_t> positionsIn(const Graph& graph, std::span<const OpId> order);

/// The graph's list, changed as little as its ordering constraints need. After the `schedule`
/// pass it is the list itself.
[[nodiscard]] std::vector<OpId> executionOrder(const Graph& graph);

/// The ops' dependencies, to which edges can be added as long as they close no cycle. It keeps
/// a valid order, so that a search looks only between the two ends of a new edge.
class Dependencies {
public:
  explicit Dependencies(const Graph& graph);

  /// Makes all of `firsts` precede `second`. If one of them depends on `second`, adds nothing and
  /// returns false.
  bool tryAdd(std::span<const OpId> firsts, OpId second);
  /// Takes back the latest successful `tryAdd` that has not been taken back.
  void undo(std::span<const OpId> firsts);

private:
  enum class Mark : uint8_t { None, Wanted, Reached };

  std::vector<OpId> order_;
  std::vector<size_t> positions_;
  std::vector<std::vector<OpId>> successors_;
  std::vector<Mark> marks_;
};

} // namespace graphspec
