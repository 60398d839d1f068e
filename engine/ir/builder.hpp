#pragma once

#include "engine/ir/graph.hpp"
#include "engine/ir/op_context.hpp"

namespace graphspec {

/// Adds ops on behalf of an origin. Each is named `<origin>/<role>`, as is its first output, and
/// inherits the origin's annotations.
class Builder {
public:
  /// Inserts ahead of `origin`.
  Builder(Graph& graph, const Op& origin);
  /// Inserts ahead of `before`, or at the end for `OpId::None`.
  Builder(Graph& graph, std::string origin, Annotations annotations, Section section, OpId before);

  [[nodiscard]] Graph& graph() const { return *graph_; }
  [[nodiscard]] const TensorType& typeOf(TensorId id) const { return (*graph_)[id].type; }
  [[nodiscard]] const Shape& shapeOf(TensorId id) const { return typeOf(id).shape; }

  /// Adds an op with one output. Its role is its type, after the builder's role prefix.
  TensorId add(std::string_view type, std::vector<TensorId> inputs, Attributes attributes = {});
  TensorId addAs(std::string_view role, std::string_view type, std::vector<TensorId> inputs,
                 Attributes attributes = {});
  /// Adds an op with several outputs.
  std::vector<TensorId> addMany(std::string_view role, std::string_view type, std::vector<TensorId> inputs,
                                Attributes attributes, size_t outputs);

  TensorId constant(Array value, std::string_view role = "Constant");
  /// A constant of rank 0 with the element type of `like`.
  TensorId scalar(double value, TensorId like);
  /// These add nothing if `input` already has the shape or type.
  TensorId reshape(TensorId input, const Shape& shape);
  TensorId expand(TensorId input, const Shape& shape);
  TensorId cast(TensorId input, DType dtype);

protected:
  /// Goes before the roles that `add` derives from types.
  void setRolePrefix(std::string_view prefix) { rolePrefix_ = prefix; }

private:
  Graph* graph_;
  std::string origin_;
  Annotations annotations_;
  Section section_;
  OpId before_;
  std::string_view rolePrefix_;
};

/// An ONNX node on its way in, for `OpDef::fromOnnx` to respell. Inputs that the definition
/// declares as attributes have been moved; default attributes are not filled in yet.
struct OnnxNode {
  /// The version of the op's domain that the model imports.
  int opset;
  std::vector<TensorId> inputs;
  Attributes attributes;
  size_t outputCount;
  /// Whether the model is being compiled for training.
  bool training;
  Builder builder;
};

/// Builds the gradient of one forward op, at the end of the graph.
class GradientBuilder : public Builder, public OpContext {
public:
  GradientBuilder(Graph& graph, const Op& forward, std::vector<TensorId> outputGradients,
                  std::vector<bool> needed);

  using Builder::graph;

  [[nodiscard]] TensorId input(size_t index) const { return op().inputs[index]; }
  [[nodiscard]] TensorId output(size_t index = 0) const { return op().outputs[index]; }
  /// `TensorId::None` if the loss does not depend on that output. It depends on at least one.
  [[nodiscard]] TensorId outputGradient(size_t index = 0) const { return outputGradients_[index]; }
  /// Whether that input's gradient is wanted. Only a floating-point input's ever is.
  [[nodiscard]] bool needs(size_t index) const { return index < needed_.size() && needed_[index]; }

  /// Every needed input must be given a gradient, or be declared to have none; otherwise
  /// autodiff refuses the op. A gradient in the shape that the input was broadcast to is summed
  /// down to the input's.
  void set(size_t index, TensorId gradient);
  /// The gradient is zero by the op's definition, as for Detach and Floor.
  void setNone(size_t index);

  /// For autodiff: unset for an input that the definition passed over.
  [[nodiscard]] const std::vector<std::optional<TensorId>>& results() const { return results_; }

private:
  std::vector<TensorId> outputGradients_;
  std::vector<bool> needed_;
  std::vector<std::optional<TensorId>> results_;
};

} // namespace graphspec
