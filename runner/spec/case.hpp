#pragma once

#include "engine/session/session.hpp"
#include "runner/document/regex.hpp"
#include "runner/document/value.hpp"
#include "runner/spec/data.hpp"
#include "runner/spec/source_model.hpp"

namespace graphspec::runner {

/// A `skip` or an `xfail` that applies.
struct Excuse {
  std::string reason;
  Span span;
  std::optional<Regex> matches;
};

/// One step's data for one input. Random data is drawn only when the case runs.
struct Input {
  std::string name;
  /// With the batch axis, if a step has one.
  TensorType type;
  Data data;
  Span span;
  /// False if it is random because nothing gave it data.
  bool given = true;
  /// Set if the reference check may replace the data with other samples: it is random and has no seed.
  std::optional<Data::Random> random;
};

/// One combination of a spec's matrix, with its templates rendered and its names checked.
/// It points into its spec, which must outlive it.
struct Case {
  std::string name;
  /// The start of the spec.
  Span span;
  /// What the spec's file names are relative to. Empty, or ends in a slash.
  std::string folder;

  std::optional<Excuse> skip;
  std::optional<Excuse> xfail;
  bool runs = true;
  bool checksReference = true;
  /// How many input samples the reference check runs. If it is unset, the model decides.
  std::optional<int64_t> sampleCount;
  /// What runs the reference, with nothing optimised. Ours is the interpreter.
  EngineKind reference = EngineKind::Graphspec;
  EngineChoice engine;

  std::shared_ptr<const SourceModel> source;
  /// The place in the spec of a position in the model's text, or else of the model.
  std::function<Span(std::optional<TextPosition>)> locate;
  SessionConfig config;
  int64_t steps = 1;
  std::vector<Input> inputs;

  /// The `expect` blocks that apply, one for each combination of their `each`.
  List expectations;
  /// All the spec's sections, rendered.
  Value sections;
  /// The spec's sections that can change what the reference computes.
  Value referenceInputs;

  [[nodiscard]] const Model& model() const { return source->model; }
  [[nodiscard]] Strings anchorNames() const;
  [[nodiscard]] NamedArrays makeInputs() const;
};

/// Supplies data for inputs, in place of the spec's. It sees the case before any data is bound.
using Feed = std::function<NamedArrays(const Case&)>;

} // namespace graphspec::runner
