#pragma once

#include "runner/report/entry.hpp"

#include <map>

namespace graphspec::runner {

/// GitHub Actions' annotations. Actions obeys commands in all that a step prints, and failures quote
/// users' text. So commands are switched off while this object lives, and it prints its own as it ends.
class GithubAnnotations {
public:
  GithubAnnotations();
  GithubAnnotations(const GithubAnnotations&) = delete;
  GithubAnnotations& operator=(const GithubAnnotations&) = delete;
  ~GithubAnnotations();

  void add(const ReportEntry& entry);

private:
  /// A step shows ten errors at most, so the cases that fail at one place share one.
  struct Annotation {
    /// For the first of them.
    std::string command;
    std::string lastCase;
    size_t otherCases = 0;
  };

  /// What switches commands on again. No spec can guess it.
  std::string token_;
  std::vector<Annotation> annotations_;
  std::map<std::tuple<std::string, int, int>, size_t> byPlace_;
};

} // namespace graphspec::runner
