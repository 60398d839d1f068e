#pragma once

#include "engine/onnx/completion.hpp"
#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// Looks types up in the interpreter's graph of the case's model, which is compiled on the first call. For a
/// required type that depends on data, it runs the model. `testCase` must outlive the result.
[[nodiscard]] TypeLookup makeReferenceTypeLookup(const Case& testCase);

} // namespace graphspec::runner
