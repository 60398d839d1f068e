#pragma once

#include "runner/engines/engine.hpp"

// Each engine is in a file of its name.
namespace graphspec::runner {

[[nodiscard]] const Engine& graphspecEngine();
[[nodiscard]] const Engine& onnxRuntimeEngine();
[[nodiscard]] const Engine& execEngine();

/// The reference gets only what the key of its cached results covers.
[[nodiscard]] SessionConfig referenceConfig(const SessionConfig& config, const Bindings& bindings);
[[nodiscard]] std::unique_ptr<Compiled> interpretModel(const Case& testCase, const Model& model,
                                                       const Bindings& bindings);
[[nodiscard]] std::unique_ptr<Compiled> runUnoptimisedOnOnnxRuntime(const Case& testCase, const Model& model,
                                                                    const Bindings& bindings);

/// The model as ONNX Runtime optimises it for this case.
[[nodiscard]] Model optimiseWithOnnxRuntime(const Case& testCase);

} // namespace graphspec::runner
