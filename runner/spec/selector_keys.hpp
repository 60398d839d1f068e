#pragma once

#include "engine/ir/graph.hpp"
#include "runner/spec/capabilities.hpp"
#include "runner/spec/source_model.hpp"

#include <functional>

namespace graphspec::runner {

using OpCondition = std::function<bool(const Graph&, const Op&)>;

/// What the keys of one selector are checked against.
struct SelectorContext {
  const Span& span;
  const SourceModel& source;
  /// The definitions that the type part matches.
  std::span<const OpDef* const> defs;
  bool mayMatchNothing = false;
  /// Each key adds what a case needs before an op can match it.
  Requirements& requirements;
};

/// Reads one item in a selector's brackets: `key=value`, `flag` or `!flag`.
[[nodiscard]] OpCondition readCondition(std::string_view text, const SelectorContext& context);

/// Returns whether no op that satisfies the item `first` can satisfy the item `second`.
[[nodiscard]] bool areConditionsContradictory(std::string_view first, std::string_view second);

/// The globs of "a|b*".
[[nodiscard]] Strings readAlternatives(std::string_view text, const Span& span);
[[nodiscard]] bool matchesAny(const Strings& globs, std::string_view text);

} // namespace graphspec::runner
