#pragma once

#include "engine/onnx/plain_model.hpp"
#include "runner/spec/spec.hpp"
#include "runner/triage/symptom.hpp"

namespace graphspec::runner {

/// The values that each tensor has, batch by batch.
using BatchValues = std::map<std::string, std::vector<Array>, std::less<>>;

/// One case that needs no file, in a form that is easy to edit.
struct Reproducer {
  /// Its initializers are all the weights and constants.
  PlainModel model;
  /// A step that needs more batches than there are takes them in turn.
  BatchValues inputs;
  /// The spec's other keys, rendered. `annotate` and `expect` are lists of blocks.
  Value sections{Table()};
  /// For the reference check, if there is no `expect`.
  Tolerance tolerance;
  /// If it is set and there is no `expect`, the reference check also runs the generated sample of this index.
  std::optional<size_t> sampleIndex;
  /// It has no overrides: `sections` says all.
  SpecSettings settings;

  /// It points into the case's spec, which must outlive it.
  [[nodiscard]] static Reproducer of(const Case& testCase);

  /// Replaces `inputs` with the data of a case that has the same model.
  void setInputs(const Case& testCase);

  /// Raises `SpecError` if it is invalid.
  [[nodiscard]] Subject toSubject() const;
  /// A spec for which `graphspec test` does the same.
  [[nodiscard]] std::string toSpec(const std::string& description) const;

  /// The tensors that the outputs, the anchors and the loss name or differentiate.
  [[nodiscard]] Strings roots() const;
  /// Makes the tensor an output, and an anchor if the case lists its anchors.
  void expose(const std::string& tensor);
  /// Drops the nodes and values that no root needs, and what the sections say of things that are gone.
  void tidy();
};

/// As a spec writes data: one number if all are the same, and otherwise nested lists.
[[nodiscard]] Value dataOf(const Array& array);

/// An `expect` block with the parts of the tolerance that are set.
[[nodiscard]] Value withTolerance(Value block, const Tolerance& tolerance);

} // namespace graphspec::runner
