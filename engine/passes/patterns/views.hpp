#pragma once

#include "engine/passes/patterns/rewriter.hpp"

namespace graphspec::passes {

/// A view op whose one output is a strided view of one input.
struct StridedView {
  TensorId source;
  /// In the row-major order of the output, though not always in its shape.
  Layout layout;
};

/// Unset for any other op, and for a Detach that autodiff has yet to see.
[[nodiscard]] std::optional<StridedView> asStridedView(const Rewriter& rewriter, const Op& op);

} // namespace graphspec::passes
