#pragma once

#include "engine/ir/graph.hpp"
#include "runner/document/form.hpp"
#include "runner/spec/source_model.hpp"

#include <functional>

namespace graphspec::runner {

/// Of one block, without its `when` and `each`.
[[nodiscard]] Form annotationsForm();

/// Reads the `annotate` blocks that apply to a case. The result annotates the imported graph, and
/// refuses a selector that matches no op of it.
[[nodiscard]] std::function<void(Graph&)> readAnnotations(const List& blocks, const SourceModel& source);

} // namespace graphspec::runner
