#pragma once

#include "runner/workers/pool.hpp"

namespace graphspec::runner {

/// Runs the function in a process of its own. A `SpecError` that it raises is raised here.
[[nodiscard]] Answer answerApart(const std::function<std::string()>& function, const WorkerLimits& limits);

/// The same for any result that `encode` takes.
template <typename Function, typename Result = std::invoke_result_t<Function>>
[[nodiscard]] std::expected<Result, Loss> apart(const Function& function, const WorkerLimits& limits) {
  return answerApart([&] { return encode(function()); }, limits).transform(decode<Result>);
}

} // namespace graphspec::runner
