#pragma once

#include "engine/ir/op_def.hpp"

namespace graphspec {

/// Every op that the engine defines.
[[nodiscard]] const OpRegistry& builtinOps();

} // namespace graphspec
