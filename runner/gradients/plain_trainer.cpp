#include "runner/gradients/plain_trainer.hpp"

#include "engine/passes/copy_ops.hpp"

#include <cmath>
#include <ranges>

namespace graphspec::runner {
namespace {

Reals averageBatches(std::span<const Array> batches, double lossScale) {
  Reals mean(batches[0].elements());
  for (const Array& batch : batches) {
    for (auto [total, value] : std::views::zip(mean, batch.toDoubles())) {
      total += value / lossScale / static_cast<double>(batches.size());
    }
  }
  return mean;
}

/// Returns the mean and the biased variance of each channel of `data`, whose first axis is the batch.
std::array<Reals, 2> measureChannels(const Array& data, int64_t channelCount) {
  const Reals values = data.toDoubles();
  const int64_t valuesPerChannel = data.elements() / channelCount;
  const int64_t runLength = valuesPerChannel / data.shape()[0];
  Reals means(channelCount);
  Reals variances(channelCount);
  for (const auto [index, value] : std::views::enumerate(values)) {
    means[index / runLength % channelCount] += value / static_cast<double>(valuesPerChannel);
  }
  for (const auto [index, value] : std::views::enumerate(values)) {
    const int64_t channel = index / runLength % channelCount;
    variances[channel] += std::pow(value - means[channel], 2) / static_cast<double>(valuesPerChannel);
  }
  return {means, variances};
}

} // namespace

PlainTrainer::PlainTrainer(const Graph& graph, Optimizer optimizer)
    : graph_(graph), optimizer_(std::move(optimizer)) {}

Reals& PlainTrainer::getWeight(const std::string& name) {
  if (!values_.contains(name)) {
    values_[name] = graph_[graph_.findTensor(name)].value.toDoubles();
  }
  return values_[name];
}

Reals& PlainTrainer::getState(const std::string& weight, std::string_view role) {
  return values_.try_emplace(fmt::format("{}/{}", weight, role), getWeight(weight).size()).first->second;
}

void PlainTrainer::roundWeight(const std::string& name) {
  const TensorType& type = graph_[graph_.findTensor(name)].type;
  values_[name] = Array::of(type.shape, getWeight(name)).cast(type.dtype).toDoubles();
}

void PlainTrainer::applyUpdate(const std::map<std::string, std::vector<Array>>& gradients) {
  std::map<std::string, Reals> means;
  double squaredNorm = 0;
  for (const auto& [name, batches] : gradients) {
    std::ignore = getWeight(name); // A skipped update must leave it as it is.
    for (const double value : means[name] = averageBatches(batches, optimizer_.lossScaling.value_or(1))) {
      squaredNorm += value * value;
    }
  }
  if (optimizer_.lossScaling && !std::isfinite(squaredNorm)) {
    return;
  }
  ++updateCount_;
  const double clipFactor =
      optimizer_.maxGradNorm ? std::min(*optimizer_.maxGradNorm / (std::sqrt(squaredNorm) + 1e-6), 1.0) : 1;
  for (auto& [name, gradient] : means) {
    std::ranges::transform(gradient, gradient.begin(), [&](double value) { return value * clipFactor; });
    optimizer_.type == "sgd" ? applySgd(name, gradient) : applyAdam(name, gradient);
    roundWeight(name);
  }
}

void PlainTrainer::applySgd(const std::string& name, const Reals& gradient) {
  const double momentum = optimizer_.momentum.value_or(0);
  for (auto [weight, velocity, value] :
       std::views::zip(getWeight(name), getState(name, "Velocity"), gradient)) {
    double direction = value + optimizer_.weightDecay.value_or(0) * weight;
    if (momentum != 0) {
      velocity = updateCount_ == 1 ? direction
                                   : momentum * velocity + (1 - optimizer_.dampening.value_or(0)) * direction;
      direction = optimizer_.nesterov ? direction + momentum * velocity : velocity;
    }
    weight -= optimizer_.learningRate.value_or(0.01) * direction;
  }
}

void PlainTrainer::applyAdam(const std::string& name, const Reals& gradient) {
  const bool isDecoupled = optimizer_.type == "adamw";
  const double rate = optimizer_.learningRate.value_or(0.001);
  const double decay = optimizer_.weightDecay.value_or(isDecoupled ? 0.01 : 0);
  const double beta1 = optimizer_.beta1.value_or(0.9);
  const double beta2 = optimizer_.beta2.value_or(0.999);
  for (auto [weight, mean, square, value] :
       std::views::zip(getWeight(name), getState(name, "Mean"), getState(name, "Square"), gradient)) {
    const double direction = isDecoupled ? value : value + decay * weight;
    mean = beta1 * mean + (1 - beta1) * direction;
    square = beta2 * square + (1 - beta2) * direction * direction;
    const double correctedMean = mean / (1 - std::pow(beta1, updateCount_));
    const double correctedSquare = square / (1 - std::pow(beta2, updateCount_));
    weight -= isDecoupled ? rate * decay * weight : 0;
    weight -= rate * correctedMean / (std::sqrt(correctedSquare) + optimizer_.eps.value_or(1e-8));
  }
}

void PlainTrainer::updateStatistics(const KernelContext& call) {
  if (!call.op().is("BatchNormalization") || call.outputCount() != 3 ||
      call.op().section != Section::Forward || call.input(0).elements() == 0) {
    return;
  }
  // An op of a subgraph has no counterpart in the model's main graph, and updates nothing.
  const OpId id = graph_.findOp(call.op().name);
  if (id == OpId::None || graph_[id].def != call.op().def) {
    return;
  }
  constexpr size_t firstStatisticInput = 3;
  const double momentum = graph_[id].attributes.real("momentum");
  const std::array<Reals, 2> moments =
      measureChannels(call.input(0), call.input(firstStatisticInput).elements());
  for (size_t index = 0; index < moments.size(); ++index) {
    const Tensor& statistic =
        graph_[passes::findCopySource(graph_, graph_[id].inputs[firstStatisticInput + index])];
    if (statistic.kind == TensorKind::Weight) {
      for (auto [running, current] : std::views::zip(getWeight(statistic.name), moments[index])) {
        running = momentum * running + (1 - momentum) * current;
      }
      roundWeight(statistic.name);
    }
  }
}

} // namespace graphspec::runner
