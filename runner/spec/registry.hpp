#pragma once

#include "engine/passes/registry.hpp"

namespace graphspec::runner {

/// The ops, patterns and passes of this program: the built-in ones, unless `main` was given others.
[[nodiscard]] const Registry& registry();
/// Call it once, before any spec is read. `chosen` must outlive every case.
void useRegistry(const Registry& chosen);

} // namespace graphspec::runner
