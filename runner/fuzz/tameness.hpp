#pragma once

#include "engine/onnx/lone_node.hpp"
#include "runner/fuzz/sketch.hpp"

namespace graphspec::runner::fuzz {

/// The node's results, if every correct engine must give about the same: ONNX defines them, and they
/// are finite and moderate. `inputs` ends with the captures.
[[nodiscard]] std::optional<std::vector<Array>> tameResults(Sketch& sketch, const DecodedNode& node,
                                                            std::span<const Ref> inputs);

} // namespace graphspec::runner::fuzz
