#pragma once

#include "runner/spec/selector.hpp"

namespace graphspec::runner {

/// The op as the IR prints it, and the pass that made or changed it.
[[nodiscard]] Note noteOn(const Graph& graph, OpId id, std::string label = "found");

/// A note on each of the first few ops.
[[nodiscard]] std::vector<Note> notesOn(const Graph& graph, std::span<const OpId> ops,
                                        const std::string& label = "found");

/// What became of the ops that a selector might have been meant to match.
[[nodiscard]] std::vector<Note> notesOnNearMisses(const Graph& graph, const Selector& selector);

/// The pass that removed the op of this name, if one did.
[[nodiscard]] std::vector<Note> notesOnRemoval(const Graph& graph, std::string_view name);

} // namespace graphspec::runner
