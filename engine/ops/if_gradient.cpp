// The gradient of an If is an If on the same condition. Its branches compute the forward values
// again, so that nothing of the branch that was not taken is ever evaluated or kept.

#include "engine/ir/reverse_sweep.hpp"
#include "engine/ir/subgraph.hpp"
#include "engine/ops/control_flow.hpp"

#include <ranges>

namespace graphspec::ops {
namespace {

/// Takes what the forward op captures, and then the gradients that its outputs have.
class BackwardBranch {
public:
  BackwardBranch(const GradientBuilder& g, const Subgraph& forward) : graph_(forward->registry()) {
    std::vector<TensorId> sources;
    for (const TensorId id : forward->tensors(TensorKind::Input)) {
      captures_.push_back(graph_.addInput((*forward)[id].name, (*forward)[id].type));
      if (g.needs(captures_.size())) {
        sources.push_back(captures_.back());
      }
    }
    const std::vector<TensorId> results = inlineGraph(graph_, forward, captures_, OpId::None);
    ReverseSweep sweep(graph_, sources);
    for (size_t output = 0; output < g.outputCount(); ++output) {
      if (g.outputGradient(output) != TensorId::None) {
        const Tensor& result = graph_[results[output]];
        sweep.addPartial(result.id, graph_.addInput(graph_.freshName(result.name + "/Grad"), result.type));
      }
    }
    sweep.run();
    gradients_.append_range(
        captures_ | std::views::transform([&](TensorId capture) { return sweep.gradientOf(capture); }));
  }

  [[nodiscard]] bool reaches(size_t capture) const { return gradients_[capture] != TensorId::None; }

  /// Makes the gradient of a captured tensor the next result.
  void give(size_t capture) {
    const Tensor& tensor = graph_[captures_[capture]];
    Builder builder(graph_, tensor.name, {}, Section::Backward, OpId::None);
    graph_.anchor(reaches(capture) ? builder.addAs("GradIdentity", "Identity", {gradients_[capture]})
                                   : builder.addAs("GradZeros", "Expand", {builder.scalar(0, tensor.id)},
                                                   {{"shape", tensor.type.shape}}));
  }

  [[nodiscard]] Subgraph finish() && { return std::make_shared<const Graph>(std::move(graph_)); }

private:
  Graph graph_;
  std::vector<TensorId> captures_;
  std::vector<TensorId> gradients_;
};

} // namespace

void ifGradient(GradientBuilder& g) {
  BackwardBranch thenBranch(g, g.attributes().graph("then_branch"));
  BackwardBranch elseBranch(g, g.attributes().graph("else_branch"));
  std::vector<size_t> reached;
  for (size_t input = 1; input < g.inputCount(); ++input) {
    if (g.needs(input) && (thenBranch.reaches(input - 1) || elseBranch.reaches(input - 1))) {
      thenBranch.give(input - 1);
      elseBranch.give(input - 1);
      reached.push_back(input);
    }
  }
  for (size_t input = 0; input < g.inputCount(); ++input) {
    g.setNone(input);
  }
  if (reached.empty()) {
    return;
  }
  std::vector<TensorId> inputs = g.op().inputs;
  for (size_t output = 0; output < g.outputCount(); ++output) {
    if (g.outputGradient(output) != TensorId::None) {
      inputs.push_back(g.outputGradient(output));
    }
  }
  const std::vector<TensorId> gradients = g.addMany("GradIf", "If", inputs,
                                                    {{"then_branch", std::move(thenBranch).finish()},
                                                     {"else_branch", std::move(elseBranch).finish()},
                                                     {"captures", std::ssize(inputs) - 1}},
                                                    reached.size());
  for (size_t index = 0; index < reached.size(); ++index) {
    g.set(reached[index], gradients[index]);
  }
}

} // namespace graphspec::ops
