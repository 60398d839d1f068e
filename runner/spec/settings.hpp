#pragma once

#include "engine/options/options.hpp"
#include "engine/options/training.hpp"
#include "runner/document/form.hpp"
#include "runner/spec/engine_choice.hpp"

namespace graphspec::runner {

[[nodiscard]] Form optionsForm();
[[nodiscard]] Form onnxRuntimeOptionsForm();
[[nodiscard]] Form optimizerForm();
/// The name of a boolean option or of a pattern.
[[nodiscard]] Form switchForm();

[[nodiscard]] Options readOptions(const Value& table);
[[nodiscard]] OnnxRuntimeOptions readOnnxRuntimeOptions(const Value& table);
[[nodiscard]] Optimizer readOptimizer(const Value& table);

/// Refuses a name that is neither a boolean option nor a pattern.
void checkSwitch(const Value& name);
/// Turns a boolean option or a pattern off. False if it was off already.
bool switchOff(Options& options, std::string_view name);

} // namespace graphspec::runner
