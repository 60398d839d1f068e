#pragma once

#include "engine/ir/graph.hpp"

#include <numeric>

namespace graphspec {

/// Sets of tensors that aliases connect. An overwrite can harm only readers within its input's
/// group: older values of the same storage were dealt with by the ops that overwrote them.
class AliasGroups {
public:
  explicit AliasGroups(const Graph& graph) : parents_(graph.tensorIdLimit()) {
    std::ranges::iota(parents_, 0);
  }

  /// Below `tensorIdLimit`, and the same for all tensors of a group.
  [[nodiscard]] size_t groupOf(TensorId id) {
    size_t at = indexOf(id);
    while (parents_[at] != at) {
      at = parents_[at] = parents_[parents_[at]];
    }
    return at;
  }

  /// Joins all of an alias's tensors to the group of its first input.
  void join(const Op& alias) {
    const size_t group = groupOf(alias.inputs[0]);
    for (const auto* tensors : {&alias.inputs, &alias.outputs}) {
      for (const TensorId id : *tensors) {
        parents_[groupOf(id)] = group;
      }
    }
  }

private:
  std::vector<size_t> parents_;
};

} // namespace graphspec
