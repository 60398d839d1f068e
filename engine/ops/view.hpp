#pragma once

#include "engine/ops/define.hpp"

// A view op only moves elements. Its `transfers` say which, and one kernel serves them all.
namespace graphspec::ops {

/// Copies every block that the op's `transfers` name.
void viewKernel(const KernelContext& call);

/// The transfers of an op whose one output is `from`, read in row-major order.
[[nodiscard]] std::vector<Transfer> wholeOutput(Layout from);

/// The type of input 0, with another shape.
[[nodiscard]] std::vector<TensorType> withShape(const OpContext& op, Shape shape);

/// Adds a Slice of `count` elements along one axis, `step` apart, from `start`.
TensorId sliceAxis(Builder& builder, TensorId input, size_t axis, int64_t start, int64_t count,
                   int64_t step = 1);

/// Adds a zero Pad along one axis. Negative amounts crop.
TensorId padAxis(Builder& builder, TensorId input, size_t axis, int64_t before, int64_t after);

} // namespace graphspec::ops
