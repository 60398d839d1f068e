#pragma once

#include "runner/document/form.hpp"

namespace graphspec::runner {

/// A JSON Schema (draft 7) for documents of this form as they are written: a template may stand
/// for any value, and for any key below the top level.
[[nodiscard]] std::string jsonSchemaOf(const Form& document, std::string_view title);

} // namespace graphspec::runner
