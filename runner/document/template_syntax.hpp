#pragma once

#include "runner/document/template_functions.hpp"
#include "runner/document/value.hpp"

namespace graphspec::runner {

/// Offsets here and in statements count bytes of the template's text.
struct Expression {
  enum class Kind : uint8_t { Literal, Variable, Member, And, Or, Default, Exists, Call };

  Kind kind = Kind::Literal;
  size_t offset = 0;
  Value literal;
  /// The dotted name of a variable, or of a member of the first argument.
  std::string path;
  const TemplateFunction* function = nullptr;
  std::vector<Expression> arguments;
};

struct Statement {
  enum class Kind : uint8_t { Text, Print, If, For, Set };

  Kind kind = Kind::Text;
  size_t offset = 0;
  std::string text;
  Expression expression;
  /// What `Set` assigns, or a loop's item, or a loop's key and item.
  std::vector<std::string> variables;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};

/// Parses with inja. We run the result ourselves, because inja's renderer has no limits, no
/// scopes and no way to trace its output back to the template.
[[nodiscard]] std::vector<Statement> parseTemplate(const std::string& text, const Span& span);

} // namespace graphspec::runner
