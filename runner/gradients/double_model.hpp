#pragma once

#include "engine/ir/program.hpp"
#include "runner/gradients/noise_switch.hpp"

namespace graphspec::runner {

/// An imported model in double precision, on the first batch of some inputs.
class DoubleModel {
public:
  /// `graph` must outlive the model.
  DoubleModel(const Graph& graph, const std::string& loss, const NamedArrays& inputs);
  DoubleModel(const DoubleModel&) = delete;
  DoubleModel& operator=(const DoubleModel&) = delete;
  ~DoubleModel();

  /// The gradients that autodiff gives, by the name of each trained weight and differentiable input.
  [[nodiscard]] const NamedArrays& getGradients() const { return gradients_; }
  /// The elements of a weight or an input. `computeLoss` sees changes to them.
  [[nodiscard]] std::span<double> getValues(const std::string& tensor) const {
    return values_.at(tensor).span<double>();
  }
  /// Each Detach returns the result that it has for the unchanged values.
  [[nodiscard]] double computeLoss();
  /// Returns a bound on the absolute rounding error of `computeLoss`.
  [[nodiscard]] double estimateLossError();
  /// Whether an Nll clamps a probability. Its gradient is then not the derivative of its result.
  [[nodiscard]] bool clampsProbability() const { return clampsProbability_; }

private:
  class DoubleProgram;

  [[nodiscard]] NamedArrays computeGradients(const Strings& tensors) const;

  const Graph& graph_;
  std::string loss_;
  NamedArrays values_;
  NamedArrays gradients_;
  NoiseSwitch noise_;
  std::unique_ptr<DoubleProgram> forward_;
  bool clampsProbability_ = false;
};

/// Returns the name of the anchor that holds the gradient of `tensor`.
[[nodiscard]] std::string getGradientName(const std::string& tensor);

} // namespace graphspec::runner
