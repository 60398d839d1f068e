#pragma once

#include <string_view>

namespace graphspec {

/// ONNX's standard domains beside its main one.
inline constexpr std::string_view mlDomain = "ai.onnx.ml";
inline constexpr std::string_view trainingDomain = "ai.onnx.preview.training";

inline constexpr int newestMlOpset = 5;

} // namespace graphspec
