#pragma once

#include "runner/document/value.hpp"

#include <span>

namespace graphspec::runner {

/// One of inja's functions or operators. The parser has checked the number of arguments.
struct TemplateFunction {
  std::string_view name;
  Value (*call)(std::span<const Value> arguments);
  /// Its work grows with the sizes of its arguments and result.
  bool linear = false;
};

[[nodiscard]] std::span<const TemplateFunction> templateFunctions();

/// What `if`, `and`, `or` and `not` take as true: anything but false, null, zero and emptiness.
[[nodiscard]] bool isTruthy(const Value& value);

/// Refuses more text than a template may give.
void checkOutputSize(size_t bytes);

} // namespace graphspec::runner
