#pragma once

#include "runner/check/verdict.hpp"
#include "runner/diagnostics/diagnostic.hpp"

#include <algorithm>
#include <optional>

namespace graphspec::runner {

struct CaseResult {
  std::string name;
  /// Among its spec's cases. Unset for a name under `fails_without`.
  std::optional<size_t> index;
  Verdict verdict = Verdict::Passed;
  /// Why it is skipped, or expected to fail.
  std::string reason;
  double seconds = 0;
  std::vector<Diagnostic> failures;
  /// For a failure, the `--filter` that selects this case alone; empty if it needs none.
  std::string filter;
  /// Empty if the worker process has not loaded ONNX Runtime.
  std::string onnxRuntimeVersion;
};

/// What happened to a section of a golden file, or is wrong with it.
struct GoldenNotice {
  enum class Kind : uint8_t { Added, Changed, Removed, Unowned };

  Kind kind = Kind::Added;
  std::string path;
  /// Empty for the whole file.
  std::string section;
  size_t linesAdded = 0;
  size_t linesRemoved = 0;
};

/// What came of one target, or of a stretch of its cases if it has many.
struct TargetResult {
  std::string path;
  /// If it is set, there are no cases.
  std::optional<Diagnostic> invalid;
  std::vector<CaseResult> cases;
  std::vector<GoldenNotice> goldens;
  /// The files that its cases read, in a listing that asks for them.
  std::vector<std::string> sources;

  /// "[axis=value]", or empty: what follows the spec's name in the case's.
  [[nodiscard]] std::string_view labelOf(const CaseResult& result) const {
    const std::string_view name = result.name;
    return name.substr(static_cast<size_t>(std::ranges::mismatch(name, path).in1 - name.begin()));
  }
};

} // namespace graphspec::runner
