#include "engine/ir/builder.hpp"
#include "engine/ops/update.hpp"
#include "engine/passes/passes.hpp"
#include "engine/passes/training/statistics.hpp"

namespace graphspec::passes {
namespace {

/// Halves get float state, which small steps do not vanish in.
TensorType stateType(const TensorType& weight) {
  return {.dtype = weight.dtype == DType::Double ? DType::Double : DType::Float, .shape = weight.shape};
}

TensorId addState(Graph& graph, TensorId weight, std::string_view role) {
  return graph.addValue(graph.freshName(fmt::format("{}/{}", graph[weight].name, role)),
                        TensorKind::OptimizerState, Array::zeros(stateType(graph[weight].type)));
}

void setIfGiven(Attributes& attributes, std::string_view name, std::optional<double> value) {
  if (value) {
    attributes.set(name, *value);
  }
}

Attributes updateAttributes(const Optimizer& optimizer, int64_t period) {
  const bool sgd = optimizer.type == "sgd";
  const bool decoupled = optimizer.type == "adamw";
  Attributes attributes{{"learning_rate", optimizer.learningRate.value_or(sgd ? 0.01 : 0.001)},
                        {"weight_decay", optimizer.weightDecay.value_or(decoupled ? 0.01 : 0)},
                        {"period", period},
                        {sgd ? "nesterov" : "decoupled", int64_t{sgd ? optimizer.nesterov : decoupled}}};
  setIfGiven(attributes, "momentum", optimizer.momentum);
  setIfGiven(attributes, "dampening", optimizer.dampening);
  setIfGiven(attributes, "beta1", optimizer.beta1);
  setIfGiven(attributes, "beta2", optimizer.beta2);
  setIfGiven(attributes, "eps", optimizer.eps);
  return attributes;
}

/// Adam's bias correction and SGD's dampening depend on how many updates came before.
bool needsSkippedUpdateCount(const Optimizer& optimizer) {
  return optimizer.lossScaling && (optimizer.type != "sgd" || (optimizer.momentum.value_or(0) != 0 &&
                                                               optimizer.dampening.value_or(0) != 0));
}

/// The factor that clips and unscales every gradient, or `None` if there is nothing to do.
TensorId addGradientFactor(const PassContext& context) {
  const Training& training = *context.settings.training;
  Attributes attributes;
  setIfGiven(attributes, "loss_scaling", training.optimizer.lossScaling);
  setIfGiven(attributes, "max_grad_norm", training.optimizer.maxGradNorm);
  std::vector<TensorId> gradients;
  gradients.reserve(context.weightGradients.size());
  for (const auto& [weight, gradient] : context.weightGradients) {
    gradients.push_back(gradient);
  }
  if (attributes.empty() || gradients.empty()) {
    return TensorId::None;
  }
  return Builder(context.graph, training.loss, {}, Section::Update, OpId::None)
      .add("GradientFactor", std::move(gradients), std::move(attributes));
}

/// The place in the list just behind a tensor's producer, where a reader lets it die soonest.
OpId behind(const Graph& graph, TensorId id) {
  return graph[id].producer == OpId::None ? OpId::None : graph.next(graph[id].producer);
}

} // namespace

void addOptimizer(PassContext& context) {
  if (!context.isTraining()) {
    return;
  }
  const int64_t period = context.options().accumulation;
  const int64_t replicas = context.options().replicas;
  Graph& graph = context.graph;
  const Optimizer& optimizer = context.settings.training->optimizer;
  addStatisticsUpdates(graph);
  for (auto& [weight, gradient] : context.weightGradients) {
    if (period > 1) {
      gradient =
          Builder(graph, graph[weight].name, {}, Section::Backward, behind(graph, gradient))
              .add("Accumulate", {addState(graph, weight, "Accumulator"), gradient}, {{"period", period}});
    }
    if (replicas > 1) {
      const TensorId mean = graph.addBuffer(graph.freshName(graph[weight].name + "/ReplicaMean"),
                                            stateType(graph[weight].type));
      gradient = Builder(graph, graph[weight].name, {}, Section::Backward, behind(graph, gradient))
                     .add("AllReduce", {mean, gradient}, {{"period", period}, {"replicas", replicas}});
    }
  }
  const TensorId factor = addGradientFactor(context);
  const Attributes attributes = updateAttributes(optimizer, period * replicas);
  for (const auto& [weight, gradient] : context.weightGradients) {
    std::vector inputs{weight};
    if (optimizer.type != "sgd") {
      inputs.insert(inputs.end(), {addState(graph, weight, "Mean"), addState(graph, weight, "Square")});
    } else if (optimizer.momentum.value_or(0) != 0) {
      inputs.push_back(addState(graph, weight, "Velocity"));
    }
    if (needsSkippedUpdateCount(optimizer)) {
      inputs.push_back(
          graph.addValue(graph.freshName(graph[weight].name + std::string(ops::skippedUpdatesSuffix)),
                         TensorKind::OptimizerState, Array::zeros({.dtype = DType::Double})));
    }
    const size_t updated = inputs.size();
    inputs.insert(inputs.end(), {gradient, factor});
    const std::string_view type = optimizer.type == "sgd" ? "SgdUpdate" : "AdamUpdate";
    Builder(graph, graph[weight].name, {}, Section::Update,
            factor == TensorId::None ? behind(graph, gradient) : OpId::None)
        .addMany(type, type, std::move(inputs), attributes, updated);
  }
}

} // namespace graphspec::passes
