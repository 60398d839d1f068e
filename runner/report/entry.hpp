#pragma once

#include "runner/diagnostics/diagnostic.hpp"

#include <span>

namespace graphspec::runner {

enum class Status : uint8_t { Passed, Failed, Skipped, Invalid };

[[nodiscard]] std::string_view toString(Status status);

/// One line of any report: a case, or an invalid spec. It points into a `TargetResult`.
struct ReportEntry {
  /// The path of the spec or backend-test folder.
  std::string_view spec;
  std::string_view name;
  Status status = Status::Passed;
  std::string_view reason;
  double seconds = 0;
  std::span<const Diagnostic> failures;
  /// For a failed case, the command that runs it alone.
  std::string rerun;

  /// The failures and the command, as the terminal shows them.
  [[nodiscard]] std::string describeFailures() const;
};

/// How many entries have each status.
struct StatusCounts {
  size_t passed = 0;
  size_t failed = 0;
  size_t skipped = 0;
  size_t invalid = 0;

  void add(Status status);
  [[nodiscard]] size_t total() const { return passed + failed + skipped + invalid; }
};

} // namespace graphspec::runner
