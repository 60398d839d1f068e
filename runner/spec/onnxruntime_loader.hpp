#pragma once

#include "runner/spec/engine_choice.hpp"

struct OrtApiBase;

namespace graphspec::runner {

/// Sets the environment variable that stops ONNX Runtime's telemetry, in this process and its children.
void disableTelemetry();

/// Loads the library on the first call, with telemetry disabled. Throws `SpecError` if that fails.
const OrtApiBase& loadOnnxRuntime(const ExternalTools& tools);

/// Such as "1.32.0". Empty if this process has not loaded the library.
[[nodiscard]] std::string getLoadedOnnxRuntimeVersion();

[[noreturn]] void throwOnnxRuntimeUnavailable(std::string_view cause);

} // namespace graphspec::runner
