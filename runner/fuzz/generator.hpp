#pragma once

#include "runner/fuzz/motifs.hpp"
#include "runner/triage/reproducer.hpp"

namespace graphspec::runner::fuzz {

/// Makes random cases for one engine: valid, tame models with options that must not change results.
class Generator {
public:
  /// The overrides of `settings` apply to each case, and may name the engine.
  explicit Generator(SpecSettings settings);

  [[nodiscard]] EngineKind engine() const { return engine_; }
  /// It depends on nothing but the two numbers, the engine and the ops that are defined.
  [[nodiscard]] Reproducer generate(uint64_t seed, uint64_t index) const;
  /// One that every engine must pass.
  [[nodiscard]] Reproducer simplest() const;

private:
  /// Both are unset if the model fails ONNX's checker.
  [[nodiscard]] std::optional<Reproducer> tryGenerate(Dice& dice) const;
  [[nodiscard]] std::optional<Reproducer> finish(Sketch& sketch, bool withOptions) const;

  SpecSettings settings_;
  EngineKind engine_;
  std::deque<Catalogue> catalogues_;
  /// Each as often as its weight says.
  std::vector<void (*)(Pen&)> motifs_;
};

/// Options, annotations, anchors and a device for our engine. The loss is the last node's result.
[[nodiscard]] Value drawSections(Dice& dice, const PlainModel& model, bool trains);

} // namespace graphspec::runner::fuzz
