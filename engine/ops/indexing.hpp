#pragma once

#include "engine/ops/layer.hpp"

namespace graphspec::ops {

/// The runs of a tensor's elements that indices pick, in the order of the gathered tensor.
struct Picks {
  Ints starts;
  int64_t length = 1;
};

/// One of ONNX's ways to index a tensor. A gather, its gradient and the scatter share it.
/// The indices are input 1 of each.
struct Indexing {
  std::string_view gather;
  /// Empty if ONNX has none.
  std::string_view scatter;
  /// Checks the indices' shape, and gives that of the gathered tensor.
  Shape (*gatheredShape)(const OpContext& op, const Shape& data);
  /// Refuses an index that is out of range.
  Picks (*pick)(const KernelContext& call, const Shape& data);
};

/// The message that refuses an index.
[[nodiscard]] std::string indexOutOfRange(int64_t index, const Shape& data, size_t axis);

/// Each index picks a whole slice along `axis`.
extern const Indexing bySlices;
/// Each index picks one element, and replaces its own coordinate along `axis`.
extern const Indexing byElements;
/// The indices' last axis holds coordinates, which follow `batch_dims` shared ones.
extern const Indexing byCoordinates;

} // namespace graphspec::ops
