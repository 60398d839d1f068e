#pragma once

#include "engine/options/options.hpp"

#include <optional>

namespace graphspec {

/// Hyperparameters have PyTorch's meaning. Those left unset take PyTorch's default for the type.
struct Optimizer {
  std::string type = "sgd";
  std::optional<double> learningRate;
  std::optional<double> weightDecay;
  std::optional<double> momentum;
  std::optional<double> dampening;
  bool nesterov = false;
  std::optional<double> beta1;
  std::optional<double> beta2;
  std::optional<double> eps;
  std::optional<double> maxGradNorm;
  std::optional<double> lossScaling;
};

using OptimizerSettingDef = SettingDef<Optimizer, bool, std::optional<double>, std::string>;

[[nodiscard]] std::span<const OptimizerSettingDef> optimizerSettingDefs();

/// Refuses, by name, a hyperparameter that is out of range or that the optimizer's type lacks.
void checkOptimizer(const Optimizer& optimizer);

struct Training {
  /// The name of a scalar tensor.
  std::string loss;
  Optimizer optimizer;
};

} // namespace graphspec
