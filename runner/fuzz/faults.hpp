#pragma once

#include "runner/triage/reduce.hpp"

namespace graphspec::runner::fuzz {

/// One cause, and the models that it breaks.
struct FoundFault {
  /// Of the first model, reduced.
  Failure failure;
  std::string path;
  size_t models = 1;
};

/// Sorts failures by their cause, and writes the first of each as a reduced spec.
class FaultBook {
public:
  FaultBook(std::string folder, const WorkerLimits& limits) : folder_(std::move(folder)), limits_(limits) {}

  /// Null if the fault is known. `label` tells the model from all others, in a file's name.
  const FoundFault* enter(Failure failure, const std::string& label, const std::string& origin);

  [[nodiscard]] const std::vector<FoundFault>& faults() const { return faults_; }

private:
  std::string folder_;
  WorkerLimits limits_;
  std::vector<FoundFault> faults_;
};

} // namespace graphspec::runner::fuzz
