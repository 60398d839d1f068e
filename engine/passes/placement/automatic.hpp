#pragma once

#include "engine/passes/passes.hpp"

namespace graphspec::passes {

/// What a cut of the graph evens out.
enum class Balance : uint8_t { Memory, Weights };

/// Cuts the ops, in their order, into that many parts with few bytes between them, and sets
/// `field` of each op's placement to its part. Floating ops are left alone.
void cutGraph(const PassContext& context, Balance balance, int64_t parts,
              std::optional<int64_t> Placement::* field);

} // namespace graphspec::passes
