#pragma once

#include "runner/document/form.hpp"

namespace graphspec::runner {

/// A whole spec, with its expectations.
[[nodiscard]] Form specForm();

} // namespace graphspec::runner
