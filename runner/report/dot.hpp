#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::runner {

/// How much of a graph to print, and in what style.
struct DotView {
  /// In the order of execution. A dashed node stands for what lies beyond them.
  std::vector<OpId> ops;
  /// Statements that set default attributes.
  std::string_view defaults = "node [shape=box]";
  /// Longer lines of a label lose their start.
  int maxCharacters = std::numeric_limits<int>::max();
  /// Whether an edge names its tensor even if the node that it leaves has that name.
  bool repeatsNames = true;
  /// A longer edge starts from a copy of its source, since routing long edges is what makes a layout slow.
  int maxEdgeLength = std::numeric_limits<int>::max();
  /// Of one op.
  int maxEdges = std::numeric_limits<int>::max();
  int maxAnchors = std::numeric_limits<int>::max();
};

/// "op3"
[[nodiscard]] std::string dotNode(OpId id);

/// For Graphviz. Edges are tensors, and dashed ones are ordering constraints.
[[nodiscard]] std::string printDot(const Graph& graph);
[[nodiscard]] std::string printDotView(const Graph& graph, const DotView& view);

} // namespace graphspec::runner
