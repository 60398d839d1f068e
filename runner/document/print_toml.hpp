#pragma once

#include "runner/document/value.hpp"

namespace graphspec::runner {

/// The template that renders as this text.
[[nodiscard]] std::string withoutTemplates(std::string_view text);

/// A rendered document as a spec file, in its own order. Reading and rendering that gives the
/// same values again, so text that looks like a template is escaped.
[[nodiscard]] std::string printToml(const Value& document);

} // namespace graphspec::runner
