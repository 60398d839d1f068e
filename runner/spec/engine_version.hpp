#pragma once

#include "runner/spec/engine_choice.hpp"

namespace graphspec::runner {

/// Returns the list [major, minor, patch]. Loads ONNX Runtime if that is the engine, and throws `SpecError`
/// for an `exec:` engine, whose version is unknown.
[[nodiscard]] const Value& getEngineVersion(EngineKind kind, const ExternalTools& tools);

} // namespace graphspec::runner
