#pragma once

#include "runner/spec/engine_choice.hpp"

namespace graphspec::runner::ort {

/// A graph transformer, or a rewrite rule inside one.
struct Optimizer {
  std::string_view name;
  std::string help;
  /// For a rule, the transformer that applies it.
  std::string_view transformer;
  /// ONNX Runtime runs some whatever it is told.
  bool switchable = true;
};

/// Those of the loaded library, in the order that they first run.
[[nodiscard]] const std::vector<Optimizer>& optimizers(const ExternalTools& tools);

} // namespace graphspec::runner::ort
