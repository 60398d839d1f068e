#pragma once

#include "runner/reference/input_classes.hpp"
#include "runner/reference/sample.hpp"

namespace graphspec::runner {

/// Generates a case's input samples. Each depends only on the case and on its `SampleId`.
class InputSampler {
public:
  static constexpr size_t attemptCount = 3;

  /// `graph` is the reference's graph for `firstInputs`, which is the case's own data.
  InputSampler(const Case& testCase, const Graph& graph, NamedArrays firstInputs);

  /// How many generated samples the model needs, whatever branches they cover. 0 if nothing can vary.
  [[nodiscard]] size_t getMinSampleCount() const;

  /// Attempt 1 keeps the integers of the first sample, which are valid as indices and sizes. Attempt 2 also
  /// keeps its axis sizes. Returns nothing if the sample would equal the previous attempt or the first
  /// sample.
  [[nodiscard]] std::optional<Sample> generateSample(SampleId id) const;

private:
  void inspectGraph(const Graph& graph);
  void findVariableAxes();
  void findOverridableInitializers();

  [[nodiscard]] DimBindings chooseAxisSizes(size_t index) const;
  [[nodiscard]] TensorType getResizedType(const Input& input, const DimBindings& changedDims) const;
  [[nodiscard]] const InputClass& chooseClass(DType dtype, size_t index, Dice& rng) const;
  void overrideInitializers(Sample& sample) const;

  const Case& case_;
  NamedArrays firstInputs_;
  std::vector<const Input*> variableInputs_;
  Strings variableAxes_;
  std::vector<const SourceValue*> overridableInitializers_;
  std::vector<double> constants_;
  bool hasIntegerInputs_ = false;
  bool hasDiscreteInputs_ = false;
  bool testsFiniteness_ = false;
  bool hasDataDependentShapes_ = false;
  /// Every op is elementwise or a view.
  bool isElementwise_ = true;
};

} // namespace graphspec::runner
