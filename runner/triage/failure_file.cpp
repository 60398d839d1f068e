#include "runner/triage/failure_file.hpp"

#include "engine/support/file.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/workers/interrupt.hpp"

#include <chrono>

namespace graphspec::runner {
namespace {

/// A bigger one takes so long to write that it waits for the end, or for an interrupt.
constexpr int64_t maxElementsOnTheWay = 1'000'000;
constexpr std::chrono::seconds timeBetweenWrites{1};

int64_t elementsIn(const Reproducer& reproducer) {
  int64_t elements = 0;
  for (const SourceValue& value : reproducer.model.values) {
    elements += value.initializer ? value.initializer.elements() : 0;
  }
  for (const auto& [name, batches] : reproducer.inputs) {
    elements += std::ssize(batches) * batches[0].elements();
  }
  return elements;
}

} // namespace

void reduceInto(const std::string& path, Failure& failure, const std::string& origin,
                const WorkerLimits& limits) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point nextWrite;
  const auto write = [&] { writeFile(path, failure.toSpec(origin, limits)); };
  const auto writeOnTheWay = [&] {
    if (Clock::now() >= nextWrite && elementsIn(failure.reproducer) <= maxElementsOnTheWay) {
      write();
      nextWrite = Clock::now() + timeBetweenWrites;
    }
  };
  try {
    writeOnTheWay();
    reduce(failure, limits, writeOnTheWay);
    write();
  } catch (const Interrupted&) {
    writeFile(path, failure.toSpecAtOnce(origin));
    throw;
  }
}

std::string describeFailure(const Failure& failure, const std::string& path, const Style& style) {
  Diagnostic diagnostic(Span(), failure.symptom.diagnostic.message);
  if (failure.cause && !failure.cause->pass.empty()) {
    diagnostic.notes.push_back({"cause", failure.cause->name()});
  }
  diagnostic.notes.push_back({"rerun", fmt::format("graphspec test {}{}", shellQuoted(path),
                                                   failure.reproducer.settings.asFlags())});
  return render(diagnostic, style);
}

} // namespace graphspec::runner
