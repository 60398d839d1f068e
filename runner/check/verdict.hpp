#pragma once

#include <cstdint>

namespace graphspec::runner {

enum class Verdict : uint8_t { Passed, Failed, Skipped };

} // namespace graphspec::runner
