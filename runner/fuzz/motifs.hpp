#pragma once

#include "runner/fuzz/pen.hpp"

// A motif is a few ops that some optimiser looks for, or an op whose inputs no guess would fit.
namespace graphspec::runner::fuzz {

struct Motif {
  void (*draw)(Pen&);
  /// How often it comes, beside the others.
  int weight = 1;
};

[[nodiscard]] std::vector<Motif> algebraMotifs();
[[nodiscard]] std::vector<Motif> layerMotifs();
[[nodiscard]] std::vector<Motif> structureMotifs();
[[nodiscard]] std::vector<Motif> viewMotifs();

/// The size of an axis that may count from the back. Raises `DeadEnd` if a slip took it away.
[[nodiscard]] inline int64_t sizeOf(Ref tensor, int64_t axis) {
  if (axis < -tensor->rank() || axis >= tensor->rank()) {
    throw DeadEnd();
  }
  return tensor->shape()[axis < 0 ? axis + tensor->rank() : axis];
}

/// Quantises to eight bits and back.
Ref throughIntegers(Pen& pen, Ref input);

} // namespace graphspec::runner::fuzz
