#pragma once

#include "runner/check/check.hpp"

namespace graphspec::runner {

/// Says how a tensor differs from the data that a spec expects of it, if it does.
[[nodiscard]] std::optional<std::string> compareWithData(const Array& actual, const Data& expected,
                                                         std::string_view tensor, const Tolerance& tolerance);

/// Makes the spec invalid at `entry` unless it has [training].
void requireTraining(const Entry& entry, const Block& block);

} // namespace graphspec::runner
