#pragma once

#include "engine/ir/graph.hpp"
#include "runner/document/value.hpp"
#include "runner/spec/selector_keys.hpp"
#include "runner/spec/source_model.hpp"

namespace graphspec::runner {

/// `Type@name[key=value,...]`. Making one checks every name in it.
class Selector {
public:
  /// If it may match nothing, no failure would show a misspelt role or string, so those are checked too.
  Selector(std::string text, const Span& span, const SourceModel& source, bool mayMatchNothing = false);
  Selector(const Value& text, const SourceModel& source) : Selector(text.string(), text.span, source) {}

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const Span& span() const { return span_; }

  [[nodiscard]] bool matches(const Graph& graph, const Op& op) const;
  /// Whether the op would match if it were not in place.
  [[nodiscard]] bool matchesPlainForm(const Graph& graph, const Op& op) const;
  /// Whether the type part takes this type by more than a bare `*`.
  [[nodiscard]] bool namesType(std::string_view type) const;
  /// Whether the selector's name part, or else its type part, fits: a near miss is worth showing.
  [[nodiscard]] bool resembles(const std::string& name, const OpDef& def) const;

  [[nodiscard]] std::vector<OpId> select(const Graph& graph) const;

  /// Returns what a case needs before any op can match.
  [[nodiscard]] const Requirements& getRequirements() const { return requirements_; }
  /// Returns an upper bound on the number of matching ops, if the selector alone implies one.
  [[nodiscard]] std::optional<int64_t> getMaxMatchCount() const { return maxMatchCount_; }

private:
  [[nodiscard]] bool matchesAllButType(const Graph& graph, const Op& op) const;

  std::string text_;
  Span span_;
  /// Alternative globs; none means any.
  Strings types_;
  Strings names_;
  std::vector<OpCondition> conditions_;
  Requirements requirements_;
  std::optional<int64_t> maxMatchCount_;
};

} // namespace graphspec::runner
