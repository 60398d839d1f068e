#include "runner/report/entry.hpp"

#include <utility>

namespace graphspec::runner {

std::string_view toString(Status status) {
  switch (status) {
  case Status::Passed: return "passed";
  case Status::Failed: return "failed";
  case Status::Skipped: return "skipped";
  case Status::Invalid: return "invalid";
  }
  std::unreachable();
}

std::string ReportEntry::describeFailures() const {
  std::string text;
  for (const Diagnostic& failure : failures) {
    text += render(failure, Style());
  }
  return rerun.empty() ? text : text + render(Note{"rerun", rerun}, Style());
}

void StatusCounts::add(Status status) {
  switch (status) {
  case Status::Passed: ++passed; break;
  case Status::Failed: ++failed; break;
  case Status::Skipped: ++skipped; break;
  case Status::Invalid: ++invalid; break;
  }
}

} // namespace graphspec::runner
