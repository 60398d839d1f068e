#pragma once

#include "engine/ir/graph.hpp"

namespace graphspec::passes {

/// The gradient of tensor `t` is called `t.grad`.
inline constexpr std::string_view gradientSuffix = ".grad";

/// The tensor whose gradient `name` asks for, or `TensorId::None`.
[[nodiscard]] TensorId differentiatedTensor(const Graph& graph, const std::string& name);

/// Whether the op updates no state, and nothing needs any of its outputs.
[[nodiscard]] bool isDead(const Graph& graph, const Op& op);

} // namespace graphspec::passes
