#pragma once

#include "engine/device/memory_plan.hpp"

#include <span>

namespace graphspec {

/// Places in one block of memory. Storage that is live at the same step never overlaps.
struct Arena {
  /// For each lifetime.
  Ints offsets;
  int64_t bytes = 0;
};

/// Sizes are rounded up to `alignment`. Takes about n log n.
[[nodiscard]] Arena packArena(std::span<const Lifetime> lifetimes, int64_t alignment);

} // namespace graphspec
