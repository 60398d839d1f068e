#pragma once

#include "engine/ir/op_def.hpp"

namespace graphspec::runner {

/// The ops that another engine's graph is likely to have: ONNX's, and those that ONNX Runtime's
/// optimizers make. They are only names and attributes, for selectors.
[[nodiscard]] std::vector<const OpDef*> foreignOps();

} // namespace graphspec::runner
