#pragma once

#include "engine/ir/op_context.hpp"

namespace onnx {
class NodeProto;
} // namespace onnx

// The opset and the IR version that an exported model declares. Both are as low as possible, but at least the
// defaults, because other engines reject versions that are newer than they are.
namespace graphspec {

/// Returns the IR version of the ONNX release that introduced `opset`.
[[nodiscard]] int getIrVersion(int opset);

/// Returns the first opset that has the element type `dtype`.
[[nodiscard]] int getMinOpset(DType dtype);

/// Returns the first opset in which `node` is valid. `node` is the encoding of `op`, an op of ONNX's domain.
[[nodiscard]] int findMinOpset(const OpContext& op, const onnx::NodeProto& node);

} // namespace graphspec
