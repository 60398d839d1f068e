#pragma once

#include "runner/check/trial.hpp"

namespace graphspec::runner {

/// What happened to one op or tensor.
struct Story {
  /// "op relu", "tensor alice : float[4,4]"
  std::string title;
  std::vector<Note> events;
};

struct Explanation {
  std::vector<Story> stories;
  /// What was left out, and why.
  Strings caveats;
  /// If compiling stopped, the stories go as far as it did.
  std::optional<Fault> fault;
};

/// Explains the ops that a selector matches after any pass, and their outputs. `@NAME` also matches
/// tensors, and a word that is no op type is taken for a name. Refuses a query that matches nothing.
[[nodiscard]] Explanation explain(const Case& testCase, const std::string& query);

} // namespace graphspec::runner
