#pragma once

#include "runner/reference/compare_results.hpp"

namespace graphspec::runner {

using MismatchSearch = std::function<std::vector<Mismatch>()>;

/// Finds the first op whose result differs from the reference's on the case's own data, although its operands
/// do not. Returns nothing if the anchors and weights agree. Each step compiles the case with one more
/// anchor, and runs through `runStep` if that is set, which may isolate it in a subprocess.
[[nodiscard]] std::optional<Note>
findFirstDeviation(const Case& testCase, const Tolerance& tolerance,
                   const std::function<std::vector<Mismatch>(const MismatchSearch&)>& runStep = nullptr);

} // namespace graphspec::runner
