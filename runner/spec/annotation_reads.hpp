#pragma once

#include "runner/spec/case.hpp"

#include <span>

// Which annotations of a case have a reader: a pass that the case's options enable, or a selector.
namespace graphspec::runner {

/// One key of an `[annotate]` entry, or one name in its `exclude`.
struct AnnotationRead {
  Span span;
  /// Empty if the case reads the annotation. Otherwise the error to report if no other case does.
  std::string error;
};

[[nodiscard]] std::vector<AnnotationRead> listAnnotationReads(const Case& testCase);

/// Returns the case's `annotate` blocks without the annotations that it does not read.
[[nodiscard]] List removeUnreadAnnotations(const Case& testCase);

/// Returns the rendered `annotate` blocks that apply to the case.
[[nodiscard]] std::span<const Value> getAnnotateBlocks(const Case& testCase);

/// `key` is "ipu", "stage" or "phase".
[[nodiscard]] bool readsPlacementAnnotation(const Case& testCase, std::string_view key);

/// Returns whether the `after` of an `expect` block names a pass that first runs before `pass`.
[[nodiscard]] bool inspectsGraphBefore(const Value& block, std::string_view pass);

} // namespace graphspec::runner
