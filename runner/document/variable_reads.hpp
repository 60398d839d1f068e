#pragma once

#include "runner/document/template_syntax.hpp"

#include <span>

namespace graphspec::runner {

/// Returns whether any branch of a template may read the variable `name` from its scope. A loop variable or a
/// `set` variable of the same name hides it.
[[nodiscard]] bool statementsReadVariable(std::span<const Statement> statements, std::string_view name);

} // namespace graphspec::runner
