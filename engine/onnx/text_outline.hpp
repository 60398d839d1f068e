#pragma once

#include "engine/support/error.hpp"

#include <string_view>
#include <vector>

namespace graphspec {

/// ONNX's parser recurses on brackets, so deeper text is refused before it gets there.
inline constexpr size_t maxTextNesting = 100;

/// Where each top-level node's op type stands in a model's text. ONNX's parser keeps no
/// positions. Refuses text that is nested too deeply.
[[nodiscard]] std::vector<TextPosition> outlineNodes(std::string_view source);

[[nodiscard]] TextPosition positionAt(std::string_view source, size_t offset);

} // namespace graphspec
