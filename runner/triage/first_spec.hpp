#pragma once

#include "runner/spec/spec.hpp"

namespace graphspec::runner {

struct FirstSpec {
  /// Its files are named as from the working folder.
  Value document;
  /// What the user should know of it.
  std::vector<Note> notes;
  /// Why there can be no passing spec, if so.
  std::vector<Diagnostic> failures;
};

/// Completes a document that names a model: sizes for its dimensions, the op counts that compiling
/// changes, and the switches that those depend on.
[[nodiscard]] FirstSpec draftFirstSpec(Value document, const SpecSettings& settings);

/// The same document, for a spec that lies in `folder`.
[[nodiscard]] Value withFilesRelativeTo(const Value& document, const std::string& folder);

} // namespace graphspec::runner
