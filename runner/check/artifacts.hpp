#pragma once

#include "runner/check/check.hpp"

namespace graphspec::runner {

/// A text that a golden file can pin. It is the same on every run and machine, and numbers no
/// lines, so that one more op changes no other line.
struct Artifact {
  std::string_view name;
  Needs needs;
  std::string (*print)(const Graph&, const Results&);
  /// Says how results differ from a golden text. Null if the texts must be equal.
  std::optional<std::string> (*compare)(const Results&, std::string_view golden, const Tolerance&) = nullptr;
};

[[nodiscard]] std::span<const Artifact> artifacts();

} // namespace graphspec::runner
