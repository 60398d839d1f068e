#pragma once

#include "engine/passes/outline/op_sequence.hpp"

namespace graphspec::passes {

/// Equivalent runs of ops that do not overlap.
struct Repeat {
  /// Rising.
  std::vector<uint32_t> starts;
  size_t length = 0;
};

/// What the body of a repeat takes and gives.
struct Boundary {
  /// An input or output of the op that far into the run.
  struct Port {
    size_t offset;
    size_t index;
  };

  std::vector<Port> parameters;
  /// Inputs that the body holds as constants.
  std::vector<Port> constants;
  /// The outputs that are needed outside any of the runs.
  std::vector<Port> results;
};

[[nodiscard]] Boundary boundaryOf(const OpSequence& ops, const Repeat& repeat);

/// Repeats that share no op, each of which leaves fewer ops once it is outlined. They are taken
/// greedily, the one that removes most ops first.
[[nodiscard]] std::vector<Repeat> chooseRepeats(const OpSequence& ops);

} // namespace graphspec::passes
