#pragma once

#include "runner/suite/results.hpp"
#include "runner/suite/settings.hpp"

namespace graphspec::runner {

/// Chooses the cases that get pictures, and draws them after the run. Failed cases come first, one
/// from each spec in turn. Passing ones are drawn only if all of them fit in the budget too.
class Gallery {
public:
  Gallery(const SuiteSettings& settings, size_t budget) : settings_(settings), budget_(budget) {}

  /// `position` is the case's among all entries of the report.
  void offer(size_t position, const std::string& path, const CaseResult& result);
  /// A JSON object of pictures by position. Each case is compiled again, in a worker process.
  [[nodiscard]] std::string draw();

private:
  struct Candidate {
    size_t position;
    std::string path;
    size_t index;
    std::vector<Diagnostic> failures;
    /// How many of its spec's cases failed before it.
    size_t turn = 0;
  };

  [[nodiscard]] std::vector<Candidate> choose();
  [[nodiscard]] std::string drawInWorker(const Candidate& candidate);

  const SuiteSettings& settings_;
  size_t budget_;
  std::vector<Candidate> failed_;
  /// Stops growing once it is past the budget.
  std::vector<Candidate> passed_;
  /// A worker's latest spec, since loading a large matrix takes longer than drawing a case.
  std::string loadedPath_;
  std::unique_ptr<Spec> loaded_;
};

} // namespace graphspec::runner
