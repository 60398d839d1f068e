#include "runner/triage/reduce.hpp"

#include "runner/document/edit.hpp"
#include "runner/engines/reference_types.hpp"
#include "runner/reference/conditioning.hpp"
#include "runner/reference/reference_model.hpp"
#include "runner/triage/apart.hpp"
#include "runner/triage/shrinker.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

constexpr int64_t maxExpectedElements = 256;

Results runReference(const Case& testCase) {
  return ReferenceModel(testCase).runFirstSample(testCase.makeInputs()).expected;
}

/// "compiling failed", "internal error while running", "crashed with signal 11 ..."
std::string_view headingOf(const Symptom& symptom) {
  const std::string_view message = symptom.diagnostic.message;
  return message.substr(0, message.find(':'));
}

bool isSameSymptom(const Symptom& one, const Symptom& other) {
  switch (one.kind) {
  case Finding::Kind::Fault: return one.resembles(other) && headingOf(one) == headingOf(other);
  case Finding::Kind::WrongResult: return one.resembles(other);
  // Almost any small model fails an expectation in some way.
  default: return one.resembles(other) && one.diagnostic.message == other.diagnostic.message;
  }
}

std::optional<Cause> causeOf(const Subject& subject, const Symptom& symptom, const WorkerLimits& limits) {
  try {
    return bisect({subject.testCase, subject.examine, symptom, limits});
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool isSameCause(const std::optional<Cause>& wanted, const std::optional<Cause>& found) {
  return !wanted || (found && found->name() == wanted->name());
}

/// Whether a symptom can be trusted: only a wrong result needs more than a valid model.
bool isSound(const Case& testCase, const Symptom& symptom, const WorkerLimits& limits) {
  const auto check = [&] {
    return symptom.kind == Finding::Kind::WrongResult ? isWellConditioned(testCase) : isValid(testCase);
  };
  return isolate(check, limits).value_or(false);
}

/// Expects that the compiled model keeps its first anchor or, without one, its inputs and weights.
Value makeInterfaceExpectation(const Case& testCase) {
  Strings names = testCase.anchorNames();
  names.resize(std::min<size_t>(names.size(), 1));
  if (names.empty()) {
    names.append_range(testCase.inputs | std::views::transform(&Input::name));
    names.append_range(testCase.config.bindings.weights | std::views::keys);
  }
  Value block(Table{});
  for (const std::string& name : names) {
    block = withValueAt(block, {"tensors", name, "exists"}, Value(true));
  }
  return names.empty() ? withValueAt(block, {"ops", "*"}, Value(std::string(">= 1"))) : block;
}

/// Returns `reproducer` with typed outputs, unless its model fails ONNX's full checker.
std::optional<Reproducer> completeReproducer(Reproducer reproducer) {
  const Subject subject = reproducer.toSubject();
  return completeAndCheckModel(reproducer.model, makeReferenceTypeLookup(subject.testCase))
             ? std::optional(std::move(reproducer))
             : std::nullopt;
}

/// The reference check does the work, but every spec needs an expectation. It shows those of the
/// right outputs that are short.
std::string specShowing(const NamedArrays& outputs, const Failure& failure, const std::string& origin) {
  Reproducer complete = failure.reproducer;
  Value block(Table{});
  for (const auto& [name, value] : outputs) {
    if (value.type().isTensor() && value.elements() <= maxExpectedElements) {
      block = withValueAt(block, {"outputs", name}, dataOf(value));
    }
  }
  block = block.table().empty() ? makeInterfaceExpectation(complete.toSubject().testCase) : block;
  if (complete.sections.find("expect") == nullptr) {
    complete.sections =
        withValueAt(complete.sections, {"expect"}, Value(List{withTolerance(block, complete.tolerance)}));
  }
  const std::optional<Cause>& cause = failure.cause;
  return complete.toSpec(
      fmt::format("Reduced from {}.{}", origin,
                  cause && !cause->pass.empty() ? fmt::format(" Cause: {}.", cause->name()) : ""));
}

} // namespace

bool isValid(const Case& testCase) {
  try {
    std::ignore = runReference(testCase);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string Failure::toSpec(const std::string& origin, const WorkerLimits& limits) const {
  const Case testCase = reproducer.toSubject().testCase;
  const bool answers = testCase.runs && isolate([&] { return isValid(testCase); }, limits).value_or(false);
  return specShowing(answers ? runReference(testCase).anchors : NamedArrays(), *this, origin);
}

std::string Failure::toSpecAtOnce(const std::string& origin) const { return specShowing({}, *this, origin); }

std::optional<Failure> failureOf(Reproducer reproducer, const WorkerLimits& limits) {
  const Subject subject = reproducer.toSubject();
  const std::optional<Symptom> symptom = diagnose(subject.testCase, subject.examine, limits);
  if (!symptom) {
    return std::nullopt;
  }
  if (symptom->sample && symptom->sample->isGenerated()) {
    reproducer.setInputs(selectSample(subject.testCase, *symptom->sample));
    reproducer.sampleIndex.reset();
    return failureOf(std::move(reproducer), limits);
  }
  if (std::exchange(reproducer.sampleIndex, std::nullopt)) {
    return failureOf(std::move(reproducer), limits);
  }
  return Failure{std::move(reproducer), *symptom, causeOf(subject, *symptom, limits)};
}

void reduce(Failure& failure, const WorkerLimits& limits, const std::function<void()>& onProgress) {
  const Failure original = failure;
  const bool wasSound = isSound(original.reproducer.toSubject().testCase, original.symptom, limits);
  const bool passedChecker = wasSound && completeReproducer(original.reproducer);
  bool bisectsEach = false;
  const auto stillFails = [&](const Reproducer& candidate) {
    try {
      const Subject subject = candidate.toSubject();
      const std::optional<Symptom> symptom = diagnose(subject.testCase, subject.examine, limits);
      if (!symptom || !isSameSymptom(original.symptom, *symptom) ||
          (wasSound && !isSound(subject.testCase, *symptom, limits)) ||
          (bisectsEach && !isSameCause(original.cause, causeOf(subject, *symptom, limits)))) {
        return false;
      }
      const std::optional<Reproducer> completed = wasSound ? completeReproducer(candidate) : std::nullopt;
      if (passedChecker && !completed) {
        return false;
      }
      failure.reproducer = completed.value_or(candidate);
      failure.symptom = *symptom;
    } catch (const SpecError&) {
      return false;
    }
    onProgress();
    return true;
  };
  const auto shrink = [&] {
    Shrinker(original.reproducer, stillFails, limits).shrink();
    return causeOf(failure.reproducer.toSubject(), failure.symptom, limits);
  };
  // Bisecting every step is slow, and is needed only if shrinking slips to another fault.
  std::optional<Cause> cause = shrink();
  if (!isSameCause(original.cause, cause)) {
    failure = original;
    bisectsEach = true;
    cause = shrink();
  }
  failure.cause = std::move(cause);
}

} // namespace graphspec::runner
