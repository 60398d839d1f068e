#include "runner/fuzz/screen.hpp"

#include "runner/reference/conditioning.hpp"
#include "runner/triage/reduce.hpp"

namespace graphspec::runner::fuzz {
namespace {

bool isUnsupported(const Subject& subject, const Finding& fault) {
  switch (subject.testCase.engine.kind) {
  // Placements are drawn without knowing which tensors are dynamic, or are running statistics.
  case EngineKind::Graphspec:
    return fault.diagnostic.message.contains("cannot read it in another stage") ||
           (subject.testCase.config.options.sharding != "auto" &&
            fault.diagnostic.message.contains("is dynamic, so it cannot move"));
  // A command may decline a model, but what it does write must be valid and must run.
  case EngineKind::Exec: return fault.diagnostic.message.contains("ended with status");
  case EngineKind::OnnxRuntime: break;
  }
  Case unoptimised = subject.testCase;
  unoptimised.engine.options.level = "none";
  return std::ranges::contains(subject.examine(unoptimised), Finding::Kind::Fault, &Finding::kind);
}

} // namespace

Screening screen(const Reproducer& reproducer) {
  const Subject subject = reproducer.toSubject();
  const Findings findings = subject.examine(subject.testCase);
  if (findings.empty()) {
    return Screening::Passed;
  }
  const Finding& gravest = std::ranges::min(findings, {}, &Finding::kind);
  const bool stopped = gravest.kind == Finding::Kind::Fault;
  if (stopped && !isValid(subject.testCase)) {
    return Screening::Invalid;
  }
  if (stopped && isUnsupported(subject, gravest)) {
    return Screening::Unsupported;
  }
  // Rounding can stop a run too, by changing a shape or an index that depends on data.
  const bool dependsOnValues = !stopped || gravest.diagnostic.message.starts_with("running failed");
  return dependsOnValues && !isWellConditioned(subject.testCase) ? Screening::IllConditioned
                                                                 : Screening::Failed;
}

} // namespace graphspec::runner::fuzz
