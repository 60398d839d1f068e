#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec {

/// How far a graph has been compiled. Each form has the invariants of those before it.
enum class GraphForm : uint8_t {
  /// - Every input of an op is in the graph, and its producer is earlier in the list.
  /// - Tensors and ops agree on who produces and reads what.
  /// - Each op's signature and output types are those that its definition gives.
  /// - Constants, weights and optimizer state have values of their type.
  /// - Only views and elementwise ops are in place, and an overwritten input has the output's type.
  /// - Only updates read what an update computes, since it does not run for every batch.
  Functional,
  /// - Ops are on IPUs that the device has, in the order of their phases or stages.
  /// - An op reads only its own IPU's tensors, and only RemoteLoad and RemoteStore remote ones.
  Local,
  /// - In a pipeline, an op reads only state and what its own stage has.
  /// - Each stash has room for the batches in flight between it and its Restore.
  Pipelined,
  /// - Ordering constraints name ops of the graph and close no cycle.
  /// - No element is overwritten twice, or belongs to a constant, an anchor, or (but for its
  ///   update) a weight or optimizer state.
  /// - Every reader of an overwritten element has a constraint that puts it before the writer.
  /// - No op overwrites one input while another aliases it differently.
  /// - In a pipeline, nothing overwrites what a copy will read at the end of the cycle.
  InPlace,
  /// - The list obeys the ordering constraints.
  Scheduled,
};

/// Raises `InternalError` for the first invariant that does not hold.
void verify(const Graph& graph, GraphForm form);

} // namespace graphspec
