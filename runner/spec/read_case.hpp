#pragma once

#include "runner/document/keys.hpp"
#include "runner/spec/bind_data.hpp"
#include "runner/spec/cache.hpp"
#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// A case while its keys are read.
struct CaseDraft {
  Case result;
  Cache<SourceModel>& models;
  /// The place in the spec of a byte of the model's text.
  std::function<Span(size_t offset)> traceModelText;
  DataSections data;
};

/// The top-level keys of a spec. They read a rendered document, in which `annotate` and `expect`
/// are lists of the blocks that apply.
[[nodiscard]] const Keys<CaseDraft>& specKeys();

} // namespace graphspec::runner
