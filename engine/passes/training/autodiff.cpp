#include "engine/ir/domains.hpp"
#include "engine/ir/reverse_sweep.hpp"
#include "engine/passes/placement/placement.hpp"
#include "engine/passes/roots.hpp"
#include "engine/passes/training/differentiable.hpp"
#include "engine/passes/training/gradient_ops.hpp"

#include <cmath>
#include <ranges>
#include <unordered_set>

namespace graphspec::passes {
namespace {

/// Reverse-mode differentiation of the loss by `sources`, appended to the graph.
class Differentiator {
public:
  Differentiator(Graph& graph, TensorId loss, std::span<const TensorId> sources)
      : graph_(graph), loss_(loss), dependence_(graph, loss), sweep_(graph, sources) {}

  void run(double lossScaling) {
    if (sweep_.varies(loss_)) {
      const Array seed = Array::filled(graph_[loss_].type, lossScaling);
      if (seed.elements() > 0 && !std::isfinite(seed.toDoubles()[0])) {
        fail("loss_scaling is {}, which the loss's type {} cannot hold", lossScaling, toString(seed.dtype()));
      }
      sweep_.addPartial(loss_, sweep_.builderFor(loss_).constant(seed, "GradSeed"));
    }
    sweep_.run();
  }

  /// The gradient of a source, or `None` if nothing but a Detach links it to the loss, or nothing does.
  TensorId gradientOfSource(TensorId source) {
    const TensorId gradient = sweep_.gradientOf(source);
    if (gradient == TensorId::None && dependence_.isAttached(source)) {
      refuseBlocked(source);
    }
    return gradient;
  }

  [[nodiscard]] bool isAttached(TensorId id) const { return dependence_.isAttached(id); }

  /// Makes sure that a source has a gradient, which behind a Detach is zeros.
  void requireGradient(TensorId tensor) {
    if (!isFloat(graph_[tensor].type.dtype) || !dependence_.exists(tensor)) {
      fail("'{}' has no gradient: {}", graph_[tensor].name,
           dependence_.exists(tensor) ? "it is not floating-point" : "the loss does not depend on it");
    }
    if (gradientOfSource(tensor) == TensorId::None) {
      Builder builder = sweep_.builderFor(tensor);
      sweep_.addPartial(tensor, builder.addAs("GradZeros", "Expand", {builder.scalar(0, tensor)},
                                              {{"shape", graph_[tensor].type.shape}}));
    }
  }

  /// Calls the gradient of `t` `t.grad`. An Add hands its gradient on unchanged, so one tensor can
  /// be the gradient of several: the first name wins, and one that must exist gets an Identity.
  TensorId nameGradient(TensorId tensor, bool mustExist) {
    TensorId gradient = sweep_.gradientOf(tensor);
    const std::string name = graph_[tensor].name + std::string(gradientSuffix);
    if (gradient == TensorId::None || graph_.findTensor(name) != TensorId::None) {
      return gradient;
    }
    if (sweep_.isForward(gradient) || !named_.insert(gradient).second) {
      if (!mustExist) {
        return gradient;
      }
      gradient = sweep_.builderFor(tensor).addAs("GradIdentity", "Identity", {gradient});
    }
    graph_.rename(gradient, name);
    return gradient;
  }

private:
  /// Follows a source that got no gradient towards the loss, to the op that stopped it.
  [[noreturn]] void refuseBlocked(TensorId source) {
    const auto attachedOutput = [&](OpId id) {
      const Op& op = graph_[id];
      const auto found = std::ranges::find_if(op.outputs, [&](TensorId output) {
        return sweep_.isForward(output) && dependence_.isAttached(output);
      });
      return found == op.outputs.end() || op.is("Detach") || op.def->readsOnlyTypes ? TensorId::None : *found;
    };
    for (TensorId at = source;;) {
      const OpId reader = *std::ranges::find_if(
          graph_[at].readers, [&](OpId id) { return attachedOutput(id) != TensorId::None; });
      at = attachedOutput(reader);
      if (at == loss_ || !sweep_.varies(at) || sweep_.gradientOf(at) != TensorId::None) {
        fail("{} has no gradient, so that of '{}' would always be zero; cut the path with Detach, or make it "
             "a constant",
             describe(graph_[reader]), graph_[source].name);
      }
    }
  }

  Graph& graph_;
  TensorId loss_;
  LossDependence dependence_;
  ReverseSweep sweep_;
  std::unordered_set<TensorId> named_;
};

void expandGradientOp(Graph& graph, const Op& op) {
  if (op.def->deferral) {
    fail("{} cannot differentiate a sequence, or a tensor whose shape only the data decides", describe(op));
  }
  const std::span sources = std::span(op.inputs).first(op.outputs.size());
  const std::vector<OpId> before = graph.ops();
  Differentiator differentiator(graph, op.inputs.back(), sources);
  differentiator.run(1);
  Builder builder(graph, op.name, op.annotations, op.section, OpId::None);
  std::vector<TensorId> results;
  for (const TensorId source : sources) {
    const TensorId gradient = differentiator.gradientOfSource(source);
    results.push_back(gradient == TensorId::None ? builder.add("Expand", {builder.scalar(0, source)},
                                                               {{"shape", builder.shapeOf(source)}})
                                                 : builder.add("Identity", {gradient}));
  }
  // The new ops, which are last, go where the op is.
  std::vector<OpId> order = graph.ops();
  std::rotate(std::ranges::find(order, op.id), order.begin() + std::ssize(before), order.end());
  graph.reorder(order);
  graph.replaceOp(op.id, results);
}

} // namespace

void expandGradientOps(Graph& graph) {
  for (const OpId id : graph.ops()) {
    if (const Op& op = graph[id]; op.def->domain == trainingDomain && op.def->name == "Gradient") {
      expandGradientOp(graph, op);
    }
  }
}

void differentiate(PassContext& context) {
  if (!context.isTraining()) {
    return;
  }
  Graph& graph = context.graph;
  const Training& training = *context.settings.training;
  const std::vector<TensorId> forwardTensors = graph.tensors();
  const std::vector<TensorId> weights = trainableWeights(graph);
  std::vector<TensorId> requested;
  for (const std::string& name : context.settings.anchors) {
    if (graph.findTensor(name) == TensorId::None) {
      requested.push_back(differentiatedTensor(graph, name));
    }
  }
  std::vector<TensorId> sources = weights;
  sources.append_range(requested |
                       std::views::filter([&](TensorId id) { return isFloat(graph[id].type.dtype); }));

  Differentiator differentiator(graph, graph.findTensor(training.loss), sources);
  differentiator.run(training.optimizer.lossScaling.value_or(1));
  for (const TensorId tensor : requested) {
    differentiator.requireGradient(tensor);
  }
  for (const TensorId weight : weights) {
    if (differentiator.gradientOfSource(weight) != TensorId::None && differentiator.isAttached(weight)) {
      context.weightGradients.emplace_back(weight, differentiator.nameGradient(weight, true));
    }
  }
  for (const TensorId tensor : requested) {
    differentiator.nameGradient(tensor, true);
    graph.anchor(graph.findTensor(graph[tensor].name + std::string(gradientSuffix)));
  }
  for (const OpId id : graph.ops()) {
    if (context.isPlaced && graph[id].section == Section::Backward) {
      graph.place(id, mirrored(context, graph[id].placement()));
    }
  }
  for (size_t index = forwardTensors.size(); index-- > 0;) {
    differentiator.nameGradient(forwardTensors[index], false);
    graph.setPinned(forwardTensors[index], false);
  }
}

} // namespace graphspec::passes
