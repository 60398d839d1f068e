#pragma once

#include "engine/runtime/kernels/product.hpp"

namespace graphspec::runtime {

/// The factors and result of a MatMul or Gemm, as stacks of matrices.
[[nodiscard]] Product productOf(const Instruction& instruction);

/// A layout of a product's result that makes the Transpose which reads it row-major, if there is one.
[[nodiscard]] std::optional<Layout> layoutForTranspose(const Graph& graph, const Op& product);

} // namespace graphspec::runtime
