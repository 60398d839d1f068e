#pragma once

#include "engine/onnx/scope.hpp"

namespace graphspec {

/// Imports a node as the function that ONNX defines its op by. False if there is none. The first
/// call loads ONNX's schemas, which is slow, so it is only for ops that have no definition here.
[[nodiscard]] bool importAsFunction(ImportScope& scope, const DecodedNode& node);

} // namespace graphspec
