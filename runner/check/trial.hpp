#pragma once

#include "runner/check/check.hpp"
#include "runner/engines/engine.hpp"

namespace graphspec::runner {

/// Why compiling or running stopped.
struct Fault {
  Diagnostic diagnostic;
  /// The engine's own words. Unset for a fault of the compiler's, which `error` cannot expect.
  std::optional<std::string> refusal;

  [[nodiscard]] Finding asFinding() const {
    return {.diagnostic = diagnostic, .refutes = false, .kind = Finding::Kind::Fault};
  }
};

/// Runs the action, and gives any exception but a `SpecError` as a fault. `doing` is a word such
/// as "compiling".
[[nodiscard]] std::optional<Fault> attempt(const Case& testCase, std::string_view doing,
                                           const std::function<void()>& action);

/// Keeps copies of the graph as chosen passes left it. Of a pass that runs several times it keeps
/// the last run that changed the graph, or the first if none did.
class Snapshots {
public:
  void request(std::string_view pass) { graphs_.try_emplace(pass); }
  /// For `SessionConfig::afterPass`.
  [[nodiscard]] PassObserver observer();
  /// Null if the pass did not run.
  [[nodiscard]] const Graph* after(std::string_view pass) const;

private:
  std::map<std::string_view, std::optional<Graph>> graphs_;
};

/// Compiles a case and, unless it says otherwise, runs it. Keeps all that it got before any fault.
class Trial {
public:
  /// `compiled`, if it is set, spares the compiling.
  Trial(const Case& testCase, const Expectations& expectations, std::unique_ptr<Compiled> compiled = nullptr);

  /// The final graph if `after` is empty. Null if compiling did not get there.
  [[nodiscard]] const Graph* graph(std::string_view after) const;
  /// Valid only if there are `results`.
  [[nodiscard]] Compiled& getCompiled() { return *compiled_; }

  std::optional<Fault> fault;
  NamedArrays inputs;
  std::optional<Results> results;

private:
  Snapshots snapshots_;
  std::unique_ptr<Compiled> compiled_;
};

} // namespace graphspec::runner
