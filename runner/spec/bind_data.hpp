#pragma once

#include "runner/document/form.hpp"
#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// The sections of a spec that give data. Keys are names or globs.
struct DataSections {
  Table weights;
  Table constants;
  Table inputs;
  /// These inputs win over the spec's.
  NamedArrays fed;
};

/// Of an entry of `weights` or `constants`.
[[nodiscard]] Form initializerForm();

/// Fills in the case's bindings and inputs. The data's shapes bind symbolic dimensions.
void bindData(const DataSections& sections, Case& testCase);

} // namespace graphspec::runner
