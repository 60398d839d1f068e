#pragma once

#include "engine/tensor/compare.hpp"
#include "runner/check/failure_condition.hpp"
#include "runner/reference/results.hpp"
#include "runner/reference/sample.hpp"

#include <set>

namespace graphspec::runner {

class Goldens;

/// What `--update` would write to make a golden expectation hold.
struct Recording {
  std::string artifact;
  std::string section;
  std::string text;
};

/// One reason that a case fails.
struct Finding {
  /// The gravest first.
  enum class Kind : uint8_t {
    /// Compiling or running stopped.
    Fault,
    /// Results differ from the reference's, or from a data set's.
    WrongResult,
    Expectation,
  };

  Diagnostic diagnostic;
  /// An expectation was checked, and is false. Only this satisfies `fails_without`.
  bool refutes = true;
  /// False if it says nothing of the engine, as when a golden file is missing.
  bool meetsXfail = true;
  std::optional<Recording> recording;
  Kind kind = Kind::Expectation;
  /// For an expectation: it is about what the run gave, and not about the graph.
  bool isOfResults = false;
  /// What a wrong result went beyond.
  Tolerance tolerance;
  /// Set if the reference check failed on this input sample.
  std::optional<SampleId> sample;
};

using Findings = std::vector<Finding>;

/// What a check looks at, and where it reports.
struct Inspection {
  const Case& testCase;
  /// As the block's `after` pass left it, or else the final one.
  const Graph& graph;
  /// Empty unless the check needs a run.
  const NamedArrays& inputs;
  const Results& results;
  Goldens& goldens;
  /// The case's name in golden files.
  const std::string& section;
  Findings& findings;

  /// The same, but of a subgraph.
  [[nodiscard]] Inspection within(const Graph& scope) const {
    return {testCase, scope, inputs, results, goldens, section, findings};
  }
  void refute(const Span& span, std::string message, std::vector<Note> notes = {}) const;
};

enum class Needs : uint8_t {
  Graph,
  /// What only our compiler decides: placement, storage and ordering constraints.
  Decisions,
  Run,
};

struct Check {
  Span span;
  Needs needs = Needs::Graph;
  /// Empty for the final graph.
  std::string_view after;
  std::function<void(const Inspection&)> inspect;
};

/// All that a case's `expect` blocks ask for.
struct Expectations {
  std::vector<Check> checks;
  /// One for each expectation of a kind that can be vacuous.
  std::vector<FailureCondition> failureConditions;
  std::vector<Regex> errors;
  /// For the reference check: the loosest tolerance of the blocks that name no tensor, and of those that name
  /// each.
  Tolerance tolerance;
  std::map<std::string, Tolerance, std::less<>> tensorTolerances;
  /// The anchors and weights whose values the spec or a golden file states.
  std::set<std::string, std::less<>> tensorsWithExpectedValues;

  [[nodiscard]] Tolerance getReferenceTolerance(std::string_view tensor) const {
    const auto named = tensorTolerances.find(tensor);
    return named == tensorTolerances.end() ? tolerance : tolerance.orLooser(named->second);
  }
};

/// One `expect` block while it is read. Reading checks every name, and inspects nothing.
struct Block {
  const Case& testCase;
  Expectations& expectations;
  std::string_view after;
  Tolerance tolerance;

  [[nodiscard]] const SourceModel& source() const { return *testCase.source; }
  /// Refuses a check that needs what the case or its engine cannot give.
  void add(const Span& span, Needs needs, std::function<void(const Inspection&)> inspect);
  void addFailureCondition(FailureCondition condition) {
    expectations.failureConditions.push_back(std::move(condition));
  }
};

} // namespace graphspec::runner
