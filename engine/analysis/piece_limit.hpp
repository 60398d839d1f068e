#pragma once

#include "engine/support/error.hpp"
#include "engine/support/memory_limit.hpp"

#include <utility>

namespace graphspec {

/// Aliasing is exact, so it takes memory for each piece that views cut a tensor into. Refuses more
/// than there is room for. The caller adds the op's name.
inline void requireRoomForPieces(int64_t pieces) {
  constexpr size_t bytesPerPiece = 32;
  if (std::cmp_greater(pieces, memoryLimit() / bytesPerPiece)) {
    fail("views cut its tensors into {} pieces, and following those is past the limit of {} of memory; "
         "set inplace = false",
         pieces, gibibytes(memoryLimit()));
  }
}

} // namespace graphspec
