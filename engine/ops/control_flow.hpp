#pragma once

#include "engine/ops/define.hpp"

// What the ops with subgraphs share.
namespace graphspec::ops {

/// Adds `captures`, and lets the op take any value.
[[nodiscard]] OpDef withCaptures(OpDef def);
/// The element types that a body declares for the results that its op gathers, which have no other
/// if it never runs.
[[nodiscard]] AttributeDef scanTypes();
/// Returns the type that the body of a Loop or Scan declares for one entry of scan output `index`, with -1
/// for each unknown size. It is read from the attribute `scan_shapes`, which holds the rank and then the
/// sizes for each scan output. A rank of -1 means that the entry's type is static or is not declared.
[[nodiscard]] std::optional<TensorType> findDeclaredScanType(const Attributes& attributes, size_t index);
/// Returns the type of scan output `index` of a Loop or Scan that runs zero iterations.
[[nodiscard]] TensorType inferEmptyScanOutput(const OpContext& op, size_t index);
/// How many inputs come before the captured ones.
[[nodiscard]] size_t ownInputCount(const OpContext& op);

/// Checks that the body's parameters from `first` on take the op's inputs from `first` on.
void requireArguments(const OpContext& op, const Graph& body, size_t firstInput, size_t firstParameter);

/// The one element of a tensor that must have that type, and one element.
[[nodiscard]] int64_t soleElement(const Array& value, DType dtype, std::string_view role);

void ifGradient(GradientBuilder& g);

/// Runs the op's `body`. Random ops in it draw other numbers in each iteration.
[[nodiscard]] std::vector<Array> runIteration(const KernelContext& call, std::span<const Array> arguments,
                                              int64_t iteration);

} // namespace graphspec::ops
