#pragma once

#include "runner/suite/settings.hpp"

#include <chrono>

namespace graphspec::runner {

/// How long a task should take: long enough to hide the cost of sending it, and short enough to
/// keep the workers level.
inline constexpr std::chrono::duration<double> batchTime = std::chrono::milliseconds(10);

/// What the suite's workers run. It takes a list of `Errand`s and gives a `BatchResult`, and keeps
/// the last target loaded, with the models and references that its cases share.
[[nodiscard]] Serve batchServer(const SuiteSettings& settings);

} // namespace graphspec::runner
