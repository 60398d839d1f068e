#pragma once

#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// Whether every correct engine must be able to run the case's own data: ONNX defines each op's result, the
/// results are finite, and rounding errors do not make the reference fail, as they can by changing an index.
[[nodiscard]] bool isWellConditioned(const Case& testCase);

} // namespace graphspec::runner
