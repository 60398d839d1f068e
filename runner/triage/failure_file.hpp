#pragma once

#include "runner/triage/reduce.hpp"

namespace graphspec::runner {

/// Reduces a failure into a spec file, which holds the best so far if the program is stopped.
/// `origin` says where the failure came from. Raises `Interrupted`, after writing.
void reduceInto(const std::string& path, Failure& failure, const std::string& origin,
                const WorkerLimits& limits);

/// The report of a failure that is now in that file: its symptom and cause, and how to run it.
[[nodiscard]] std::string describeFailure(const Failure& failure, const std::string& path,
                                          const Style& style);

} // namespace graphspec::runner
