#pragma once

#include "runner/suite/results.hpp"

#include <map>
#include <set>

namespace graphspec::runner {

/// The cases that failed when they were last run from this working folder. It is kept in the
/// user's cache, and a run that cannot read or write it does without.
class FailureRecord {
public:
  FailureRecord();

  /// Of the targets with a failure that still exist.
  [[nodiscard]] std::vector<std::string> paths() const;
  /// A `CaseTest`. Every case of a spec that was invalid has failed.
  [[nodiscard]] bool hasFailed(const std::string& path, std::optional<std::string_view> label) const;

  void note(const TargetResult& result);
  /// Keeps what other runs have recorded in the meantime.
  void save() const;

private:
  /// A target's path from the working folder, and a case's label.
  using Key = std::pair<std::string, std::string>;

  [[nodiscard]] std::set<Key> load() const;

  std::string file_;
  std::set<Key> failed_;
  /// Whether each now fails.
  std::map<Key, bool> changes_;
};

} // namespace graphspec::runner
