#pragma once

#include "runner/spec/source_model.hpp"

namespace graphspec::runner {

/// For a name or glob that may match nothing, so that a misspelling would pass. Refuses a word that
/// is one slip from a role of `<origin>/<role>`. In a glob that does not start with its origin, it
/// refuses any word that neither a role nor a name of the model has.
void checkRoles(std::string_view glob, const Span& span, const SourceModel& source);

} // namespace graphspec::runner
