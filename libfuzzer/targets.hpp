// What libFuzzer feeds. A target may refuse its input with an `Error` or a `SpecError`; any other
// exception, a crash, a leak or a hang is a fault.
#pragma once

#include "runner/diagnostics/diagnostic.hpp"

namespace graphspec::runner::libfuzzer {

/// Loads a spec, and judges its first cases.
void trySpec(std::string_view bytes);
/// Imports, compiles and runs a model: in ONNX's text syntax, or as Protobuf.
void tryModelText(std::string_view bytes);
void tryModelFile(std::string_view bytes);
/// Reads the text as a selector, a bound, a glob, a regex, a template, data and a `--set`.
void tryPhrase(std::string_view bytes);
/// Reads the bytes as `.npy`, as `.pb`, and as a golden file, a checkpoint and a baseline.
void tryStoredFile(std::string_view bytes);

/// Half of the time, puts an extreme number in the place of one that the text has.
[[nodiscard]] bool replaceANumber(std::string& text, uint64_t seed);

/// Writes a file in a scratch folder, and gives its path.
[[nodiscard]] std::string asFile(std::string_view name, std::string_view bytes);

/// A refusal is rendered, since that reads the input too.
template <typename Action> void allowingRefusal(const Action& action) {
  try {
    action();
  } catch (const SpecError& error) {
    std::ignore = render(error.diagnostic, {});
  } catch (const Error& error) {
    ensure(*error.what() != '\0', "a refusal names its cause");
  }
}

} // namespace graphspec::runner::libfuzzer
