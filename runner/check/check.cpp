#include "runner/check/check.hpp"

namespace graphspec::runner {

void Inspection::refute(const Span& span, std::string message, std::vector<Note> notes) const {
  findings.push_back({.diagnostic = {span, std::move(message), std::move(notes)}});
}

void Block::add(const Span& span, Needs needs, std::function<void(const Inspection&)> inspect) {
  if (needs == Needs::Run && !testCase.runs) {
    invalid(span, "this can only be checked by running the case, but run is false");
  }
  if (needs == Needs::Decisions) {
    requireOurs(testCase.engine.kind, span, "this expectation");
  }
  expectations.checks.push_back(
      {.span = span, .needs = needs, .after = after, .inspect = std::move(inspect)});
}

} // namespace graphspec::runner
