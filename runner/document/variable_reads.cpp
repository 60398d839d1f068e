#include "runner/document/variable_reads.hpp"

#include <algorithm>

namespace graphspec::runner {
namespace {

bool pathStartsWithVariable(std::string_view path, std::string_view name) {
  return path.substr(0, path.find('.')) == name;
}

bool expressionReadsVariable(const Expression& expression, std::string_view name) {
  using enum Expression::Kind;
  if (expression.kind == Variable) {
    return pathStartsWithVariable(expression.path, name);
  }
  if (expression.kind == Exists) {
    // A computed argument can name any variable.
    const Value& path = expression.arguments[0].literal;
    return !path.isString() || pathStartsWithVariable(path.string(), name);
  }
  return std::ranges::any_of(expression.arguments, [&](const Expression& argument) {
    return expressionReadsVariable(argument, name);
  });
}

} // namespace

bool statementsReadVariable(std::span<const Statement> statements, std::string_view name) {
  for (const Statement& statement : statements) {
    const bool hidesVariable = std::ranges::contains(statement.variables, name);
    if (expressionReadsVariable(statement.expression, name) ||
        (!hidesVariable && statementsReadVariable(statement.body, name)) ||
        statementsReadVariable(statement.otherwise, name)) {
      return true;
    }
    if (hidesVariable && statement.kind == Statement::Kind::Set) {
      break;
    }
  }
  return false;
}

} // namespace graphspec::runner
