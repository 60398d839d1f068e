#pragma once

#include "runner/suite/results.hpp"

#include <functional>

namespace graphspec::runner {

/// Holds a spec's results until it is known to be valid, in about 20 bytes for each case that passed.
class ResultStore {
public:
  /// Every case's name starts with the spec's.
  explicit ResultStore(std::string specName = {}) : specName_(std::move(specName)) {}

  void add(CaseResult result);
  /// Gives them back in order, in one piece or more.
  void drain(const std::function<void(std::vector<CaseResult>)>& take) &&;

private:
  std::string specName_;
  std::vector<std::string> packed_;
  std::vector<CaseResult> latest_;
};

} // namespace graphspec::runner
