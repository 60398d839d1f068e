#pragma once

#include "engine/ir/op_def.hpp"

namespace graphspec::runner {

/// The values that a string attribute may have, in any opset. Empty if it is free text.
[[nodiscard]] std::vector<std::string_view> attributeWords(const OpDef& def, std::string_view attribute);

} // namespace graphspec::runner
