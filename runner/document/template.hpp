#pragma once

#include "runner/document/scope.hpp"
#include "runner/document/template_syntax.hpp"

namespace graphspec::runner {

/// A parsed template. Each method takes the span of the string that holds it, for messages.
class Template {
public:
  Template(const std::string& text, const Span& span);

  /// Whether the text needs rendering at all.
  [[nodiscard]] static bool appearsIn(std::string_view text) {
    return text.contains("{{") || text.contains("{%");
  }

  /// A string, unless the template is exactly one `{{ expression }}`.
  [[nodiscard]] Value render(const Scope& scope, const Span& span) const;

  /// The place in the file that gave the byte at `offset` of the rendered string.
  [[nodiscard]] Span trace(const Scope& scope, const Span& span, size_t offset) const;

  /// Returns whether any branch of the template may read the variable `name` from its scope.
  [[nodiscard]] bool readsVariable(std::string_view name) const;

private:
  std::vector<Statement> statements_;
  /// Each must be in scope, so that a misspelling cannot hide in a branch that is never taken.
  std::vector<Expression> freeVariables_;
  /// Building `loop` for every iteration would cost more than most loops' bodies.
  bool mentionsLoop_;
};

} // namespace graphspec::runner
