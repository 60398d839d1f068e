#include "runner/check/vacuity.hpp"

#include "runner/check/expectations.hpp"
#include "runner/spec/annotation_reads.hpp"
#include "runner/workers/activity.hpp"

#include <map>
#include <numbers>
#include <numeric>
#include <set>

namespace graphspec::runner {
namespace {

using SpanKey = std::tuple<const SourceFile*, int, int>;

SpanKey toSpanKey(const Span& span) { return {span.file, span.line, span.column}; }

bool canFailWith(const FailureCondition& condition, const Capabilities& capabilities) {
  return condition.constantReason.empty() && condition.requirements.findMissing(capabilities) == nullptr;
}

/// Returns a step that visits every index below `caseCount` once. It is near the golden section of the count,
/// so the first few steps sample every axis, the slowest included.
size_t computeScanStride(size_t caseCount) {
  auto stride = static_cast<size_t>(static_cast<double>(caseCount) / std::numbers::phi);
  while (std::gcd(stride, caseCount) != 1) {
    ++stride;
  }
  return stride;
}

} // namespace

/// Accumulates facts about the cases of a spec, reading only as many cases as each query needs.
class VacuityChecker::MatrixScan {
public:
  explicit MatrixScan(const Spec& spec) : spec_(spec), stride_(computeScanStride(spec.caseCount())) {}

  /// Returns whether the matrix has the capabilities that `condition` needs, or whether the expectation at
  /// the same location can fail in some case, as it may if it has a template.
  [[nodiscard]] bool canFail(const FailureCondition& condition) {
    return scanUntil([&] {
      return canFailWith(condition, capabilities_) || effectiveSpans_.contains(toSpanKey(condition.span));
    });
  }

  /// Returns the error for the annotation at `span`, or null if some case reads it or no case has it.
  [[nodiscard]] const std::string* findAnnotationError(const Span& span) {
    const SpanKey key = toSpanKey(span);
    if (scanUntil([&] { return effectiveSpans_.contains(key); })) {
      return nullptr;
    }
    const auto found = annotationErrors_.find(key);
    return found == annotationErrors_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] const Capabilities& getCapabilities() const { return capabilities_; }

private:
  /// An invalid case satisfies every query, so that its own error is the one that is reported.
  template <typename Predicate> bool scanUntil(const Predicate& isSatisfied) {
    while (!hasInvalidCase_ && !isSatisfied()) {
      if (scannedCount_ == spec_.caseCount()) {
        return false;
      }
      try {
        addCase(spec_.readCase(scannedCount_++ * stride_ % spec_.caseCount()));
      } catch (const SpecError&) {
        hasInvalidCase_ = true;
      }
      restartClock();
    }
    return true;
  }

  void addCase(const Case& testCase) {
    const Expectations expectations = readExpectations(testCase);
    const Capabilities capabilities(testCase);
    capabilities_.merge(capabilities);
    for (const FailureCondition& condition : expectations.failureConditions) {
      if (canFailWith(condition, capabilities)) {
        effectiveSpans_.insert(toSpanKey(condition.span));
      }
    }
    for (AnnotationRead& read : listAnnotationReads(testCase)) {
      if (read.error.empty()) {
        effectiveSpans_.insert(toSpanKey(read.span));
      } else {
        annotationErrors_.try_emplace(toSpanKey(read.span), std::move(read.error));
      }
    }
  }

  const Spec& spec_;
  size_t stride_;
  size_t scannedCount_ = 0;
  bool hasInvalidCase_ = false;
  Capabilities capabilities_;
  /// The expectations that can fail, and the annotations that are read, in some scanned case.
  std::set<SpanKey> effectiveSpans_;
  std::map<SpanKey, std::string> annotationErrors_;
};

VacuityChecker::VacuityChecker(const Spec& spec) : spec_(spec) {}

VacuityChecker::~VacuityChecker() = default;

void VacuityChecker::checkCase(const Case& testCase, const Expectations& expectations) {
  if (!scan_) {
    loadWrittenSpec();
    if (const Spec* written = spec_.hasOverrides() ? writtenSpec_.get() : &spec_) {
      written->checkAxesAreRead();
    }
    scan_ = std::make_unique<MatrixScan>(spec_);
  }
  checkAnnotations(testCase);
  checkExpectations(testCase, expectations);
}

void VacuityChecker::loadWrittenSpec() {
  if (!spec_.hasOverrides() || writtenSpec_) {
    return;
  }
  try {
    writtenSpec_ = spec_.loadWithoutOverrides();
    writtenScan_ = std::make_unique<MatrixScan>(*writtenSpec_);
  } catch (const SpecError&) {
    // `--set` completes the spec, so there is no written form to check.
    writtenSpec_ = nullptr;
  }
}

void VacuityChecker::checkAnnotations(const Case& testCase) {
  MatrixScan* scan = spec_.hasOverrides() ? writtenScan_.get() : scan_.get();
  if (scan == nullptr) {
    return;
  }
  for (const AnnotationRead& read : listAnnotationReads(testCase)) {
    const bool needsScan = spec_.hasOverrides() ? read.span.file == testCase.span.file : !read.error.empty();
    if (const std::string* error = needsScan ? scan->findAnnotationError(read.span) : nullptr) {
      throwSpecError(read.span, *error);
    }
  }
}

void VacuityChecker::checkExpectations(const Case& testCase, const Expectations& expectations) {
  const Capabilities capabilities(testCase);
  for (const FailureCondition& condition : expectations.failureConditions) {
    // An expectation stays valid if only `--set` keeps it from failing.
    if (canFailWith(condition, capabilities) ||
        (writtenScan_ && condition.span.file == testCase.span.file && writtenScan_->canFail(condition)) ||
        scan_->canFail(condition)) {
      continue;
    }
    if (!condition.constantReason.empty()) {
      throwSpecError(condition.span, condition.constantReason);
    }
    invalid(condition.span,
            "this expectation has the same result for every program: {}, or remove the expectation",
            condition.requirements.findMissing(scan_->getCapabilities())->explainAbsence());
  }
}

} // namespace graphspec::runner
