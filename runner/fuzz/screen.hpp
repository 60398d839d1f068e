#pragma once

#include "runner/triage/reproducer.hpp"

namespace graphspec::runner::fuzz {

enum class Screening : uint8_t {
  Passed,
  Failed,
  /// The reference refuses it.
  Invalid,
  /// It asks for what the engine does not offer.
  Unsupported,
  /// Its results differ, but rounding alone could do that.
  IllConditioned,
  /// The reference lacks a feature that the engine's model uses.
  Unverifiable,
};

/// Tries a model in this process.
[[nodiscard]] Screening screen(const Reproducer& reproducer);

} // namespace graphspec::runner::fuzz
