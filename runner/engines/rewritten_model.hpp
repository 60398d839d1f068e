#pragma once

#include "runner/engines/engine.hpp"

namespace graphspec::runner {

/// The reference lacks a feature that an optimiser's valid model uses, so there is no verdict on that model.
class UnverifiableModelError : public SpecError {
public:
  using SpecError::SpecError;
};

/// Validates `result`, which an ONNX-to-ONNX optimiser wrote for `source`, and wraps it to run on the case's
/// reference. Throws `Error` if it is invalid or changes the interface.
[[nodiscard]] std::unique_ptr<Compiled> adoptRewrittenModel(const Case& testCase, Model source, Model result);

} // namespace graphspec::runner
