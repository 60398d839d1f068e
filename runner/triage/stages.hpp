#pragma once

#include "runner/check/trial.hpp"

namespace graphspec::runner {

/// Compiles the case and shows `observe` the graph after each step that the engine lets us see:
/// our passes, ONNX Runtime's levels, or the one command of `exec:`. The first is called "import".
[[nodiscard]] std::optional<Fault> compileInStages(Case testCase, const PassObserver& observe);

/// Gives `print` a unified diff of the IR for each stage that changes it, or only for the pass
/// called `only`.
[[nodiscard]] std::optional<Fault> diffStages(const Case& testCase, std::string_view only,
                                              const std::function<void(const std::string&)>& print);

} // namespace graphspec::runner
