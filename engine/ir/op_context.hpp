#pragma once

#include "engine/ir/graph.hpp"

#include <span>

namespace graphspec {

class Callees;

/// An op as its definition's functions see it.
class OpContext {
public:
  OpContext(const Graph& graph, const Op& op) : graph_(&graph), op_(&op) {}

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] const Op& op() const { return *op_; }
  [[nodiscard]] const Attributes& attributes() const { return op_->attributes; }

  [[nodiscard]] size_t inputCount() const { return op_->inputs.size(); }
  [[nodiscard]] size_t outputCount() const { return op_->outputs.size(); }
  [[nodiscard]] bool hasInput(size_t index) const { return op_->hasInput(index); }
  [[nodiscard]] const TensorType& inputType(size_t index) const { return (*graph_)[op_->inputs[index]].type; }
  [[nodiscard]] const Shape& inputShape(size_t index) const { return inputType(index).shape; }
  /// Not for `infer`, which decides it.
  [[nodiscard]] const TensorType& outputType(size_t index = 0) const {
    return (*graph_)[op_->outputs[index]].type;
  }
  [[nodiscard]] const Shape& outputShape(size_t index = 0) const { return outputType(index).shape; }

private:
  const Graph* graph_;
  const Op* op_;
};

/// One call of a generic kernel. The arrays are dense and the outputs already allocated.
class KernelContext : public OpContext {
public:
  KernelContext(const OpContext& op, std::span<const Array> inputs, std::span<const Array> outputs,
                uint64_t batch, Callees* callees = nullptr)
      : OpContext(op), inputs_(inputs), outputs_(outputs), batch_(batch), callees_(callees) {}

  [[nodiscard]] const Array& input(size_t index) const { return inputs_[index]; }
  [[nodiscard]] const Array& output(size_t index = 0) const { return outputs_[index]; }
  [[nodiscard]] std::span<const Array> inputs() const { return inputs_; }
  [[nodiscard]] std::span<const Array> outputs() const { return outputs_; }
  /// How many batches the session ran before this one.
  [[nodiscard]] uint64_t batch() const { return batch_; }
  /// Runs subgraphs. Only an op that takes any value has it.
  [[nodiscard]] Callees* callees() const { return callees_; }

private:
  std::span<const Array> inputs_;
  std::span<const Array> outputs_;
  uint64_t batch_;
  Callees* callees_;
};

/// Checks an op's arity and attributes against its definition, and infers its outputs' types.
[[nodiscard]] std::vector<TensorType> inferTypes(const OpContext& op);

/// Runs the generic kernel. An error names the op.
void runKernel(const KernelContext& call);

/// "node 'y' (Relu)", for messages.
[[nodiscard]] std::string describe(const Op& op);

} // namespace graphspec
