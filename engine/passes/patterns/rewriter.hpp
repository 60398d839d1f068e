#pragma once

#include "engine/ir/builder.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/passes/context.hpp"
#include "engine/passes/registry.hpp"

namespace graphspec::passes {

/// What a pattern may see and do. It hides the ops that are excluded from the pattern, and
/// those with dynamic tensors.
class Rewriter {
public:
  Rewriter(PassContext& context, const Pattern& pattern, bool isOn);

  /// Runs the pattern on one op. For remarks, it then finds out what stood in the way.
  void tryOn(const Op& op);

  [[nodiscard]] Graph& graph() const { return context_.graph; }
  [[nodiscard]] bool isTraining() const { return context_.isTraining(); }
  [[nodiscard]] bool needsGradients() const { return context_.settings.needsGradients; }
  [[nodiscard]] const TensorType& typeOf(TensorId id) const { return graph()[id].type; }

  /// Null if the tensor is not constant.
  [[nodiscard]] const Array* constant(TensorId id) const { return context_.constantValue(id); }
  /// The value of a constant with one element.
  [[nodiscard]] std::optional<double> scalar(TensorId id) const;

  /// The op that makes `id`, if a rewrite may read past it. Null otherwise.
  [[nodiscard]] const Op* producer(TensorId id) const;
  /// The same, if it has this type and nothing but `uses` ops' inputs needs its output.
  [[nodiscard]] const Op* soleProducer(TensorId id, std::string_view type, size_t uses = 1) const;
  /// The one op that needs `id`, if it has this type.
  [[nodiscard]] const Op* soleReader(TensorId id, std::string_view type) const;

  /// Makes the changes of one rewrite, as `Gate::apply` does. A pattern changes nothing outside it.
  template <typename Change> bool apply(std::string_view rule, const Op& op, const Change& change) {
    if (waived_) {
      fittingRule_ = rule;
      return false;
    }
    return gate_.apply(rule, op, change);
  }
  /// Says why a near miss stays as it is.
  template <typename... Args>
  void refuse(const Op& op, fmt::format_string<Args...> format, Args&&... arguments) const {
    if (!waived_) {
      gate_.refuse(op, format, std::forward<Args>(arguments)...);
    }
  }
  /// Guards work that only a remark needs.
  [[nodiscard]] bool wantsRemarks() const { return gate_.wantsRemarks(); }
  [[nodiscard]] std::string whyNotConstant(TensorId id) const { return context_.whyNotConstant(id); }

  // Each change also removes the ops that it leaves unused.

  /// `result` takes over from the op's output, under that output's name.
  void replace(const Op& op, TensorId result);
  /// The op's readers read `existing` instead.
  void bypass(const Op& op, TensorId existing);
  /// The op keeps its name and output.
  void redefine(const Op& op, std::string_view type, std::vector<TensorId> inputs, Attributes attributes);

private:
  /// Whether the pattern may use the tensor, and `other`, the op on its far side. With `uses`, the
  /// tensor will go, so nothing else may need it.
  [[nodiscard]] bool mayCross(TensorId id, const Op& other, std::optional<size_t> uses) const;
  [[nodiscard]] std::string describeObstacle(const Tensor& tensor, const Op& other) const;
  void explainObstacles(const Op& op);
  void eraseUnused(std::vector<TensorId> tensors);

  PassContext& context_;
  const Pattern& pattern_;
  mutable Gate gate_;

  // For remarks only. A pattern that fails is matched again as if an obstacle were not there.

  /// What `mayCross` has refused or waived in this match, and why.
  mutable std::map<TensorId, std::string> obstacles_;
  /// The obstacle to overlook, or `TensorId::None` for all. While it is set, nothing is changed.
  std::optional<TensorId> waived_;
  std::string fittingRule_;
};

/// The input of a binary op that is not `known`.
[[nodiscard]] inline TensorId otherInput(const Op& op, TensorId known) {
  return op.inputs[op.inputs[0] == known ? 1 : 0];
}

} // namespace graphspec::passes
