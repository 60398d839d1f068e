#pragma once

#include "runner/spec/spec.hpp"
#include "runner/suite/discovery.hpp"

namespace graphspec::runner {

/// The models, data and goldens that a target's results depend on, whether or not they exist.
[[nodiscard]] Strings sourcesOf(const Target& target, const Spec& spec);

} // namespace graphspec::runner
