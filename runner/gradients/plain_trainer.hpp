#pragma once

#include "engine/ir/op_context.hpp"
#include "engine/options/training.hpp"

#include <map>

namespace graphspec::runner {

/// The manual's formulas for weight updates and running statistics, in double precision. It deliberately
/// shares no code with the optimizer's pass, ops or kernels, which the reference has in common with the
/// compiler.
class PlainTrainer {
public:
  /// `graph` is the imported model, which holds the first weights, and must outlive the trainer.
  PlainTrainer(const Graph& graph, Optimizer optimizer);

  /// Performs one update. `gradients` has the gradients of the update's batches by the name of their weight,
  /// still multiplied by the loss scale.
  void applyUpdate(const std::map<std::string, std::vector<Array>>& gradients);
  /// If `call` is of a BatchNormalization in training mode, moves its running statistics towards its input's.
  void updateStatistics(const KernelContext& call);

  /// The weights and optimizer state that have been updated, by name.
  [[nodiscard]] const std::map<std::string, Reals>& getValues() const { return values_; }

private:
  [[nodiscard]] Reals& getWeight(const std::string& name);
  [[nodiscard]] Reals& getState(const std::string& weight, std::string_view role);
  void roundWeight(const std::string& name);
  void applySgd(const std::string& name, const Reals& gradient);
  void applyAdam(const std::string& name, const Reals& gradient);

  const Graph& graph_;
  Optimizer optimizer_;
  std::map<std::string, Reals> values_;
  /// Counts the current update, and no skipped one.
  int64_t updateCount_ = 0;
};

} // namespace graphspec::runner
