#pragma once

#include "engine/analysis/aliases.hpp"

namespace graphspec::passes {

/// Why an op may not overwrite a tensor. Noting one is cheap; only a remark puts it into words.
struct InPlaceObstacle {
  enum class Kind : uint8_t {
    /// `other` overwrites some of the same elements.
    Rival,
    /// `other` needs the old elements, and cannot be ordered before the writer.
    LateReader,
    /// `other` is recomputed from `shared`.
    Checkpoint,
    RepeatedElement,
    /// `shared` keeps its value from batch to batch.
    Lasting,
    /// `shared` is an anchor.
    Anchored,
    /// The writer also reads `shared`, which has the same elements in other places.
    Misaligned,
  };

  Kind kind = Kind::Rival;
  const Op* writer = nullptr;
  TensorId target = TensorId::None;
  const Op* other = nullptr;
  /// The target, or a tensor that has some of its elements.
  TensorId shared = TensorId::None;
};

/// "exp reads columns 2..3 and cannot run first"
[[nodiscard]] std::string describe(const InPlaceObstacle& obstacle, const Graph& graph,
                                   AliasAnalysis& aliases);

} // namespace graphspec::passes
