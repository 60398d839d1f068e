#pragma once

#include "runner/document/renderer.hpp"

namespace graphspec::runner {

/// Throws a `SpecError` for an axis of `matrix` or of an `each` that no template of `document` reads.
void checkAxesAreRead(const Value& document, const Renderer& renderer);

} // namespace graphspec::runner
