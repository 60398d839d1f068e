#pragma once

#include "runner/spec/case.hpp"

// Both give the pictures as JSON, for the page.
namespace graphspec::runner {

/// Of a graph that these runs of passes made.
[[nodiscard]] std::string drawGraph(const Graph& graph, const SessionConfig& config,
                                    std::span<const PassRun> runs);

/// Compiles the case, without running it, and marks the ops that the failures are about. The graph is
/// the one that the first failure saw or, if compiling stops, the last sound one.
[[nodiscard]] std::string drawCase(Case testCase, std::span<const Diagnostic> failures);

} // namespace graphspec::runner
