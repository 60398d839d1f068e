#pragma once

#include "runner/spec/capabilities.hpp"
#include "runner/spec/source_model.hpp"

// Which capability a case needs before a pass can generate an op type or a name.
namespace graphspec::runner {

/// Unset if any case can have an op of this definition.
[[nodiscard]] std::optional<RequiredCapability> findOpTypeRequirement(const OpDef& def,
                                                                      const SourceModel& source);

/// Unset if any case can have an op or a tensor whose name matches `glob`.
[[nodiscard]] std::optional<RequiredCapability> findNameRequirement(std::string_view glob,
                                                                    const SourceModel& source);

/// Adds the requirement that some name can match one of `globs`.
void addNameRequirements(const Strings& globs, const SourceModel& source, Requirements& requirements);

} // namespace graphspec::runner
