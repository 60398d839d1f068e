#pragma once

#include "runner/suite/suite.hpp"

namespace graphspec::runner {

/// Tells which targets are new, or have had a spec, a model, data or a golden file changed.
class Watcher {
public:
  Watcher(Strings paths, SuiteSettings settings);

  /// The first call gives every target at once. Later ones wait until there is one to give.
  [[nodiscard]] std::vector<Target> nextChanged();

private:
  /// By path, a number that changes when the file does.
  using Stamps = std::map<std::string, uint64_t>;

  [[nodiscard]] std::vector<Target> findChanged() const;
  void remember(const std::vector<Target>& targets);

  Strings paths_;
  SuiteSettings settings_;
  /// By the target's path.
  std::map<std::string, Stamps> seen_;
  bool started_ = false;
};

} // namespace graphspec::runner
