#include "runner/gradients/gradient_check.hpp"

#include "engine/ops/loss.hpp"
#include "runner/engines/engines.hpp"
#include "runner/gradients/autodiff_check.hpp"
#include "runner/gradients/plain_trainer.hpp"
#include "runner/reference/float_format.hpp"
#include "runner/reference/tensor_comparison.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

constexpr uint64_t maxNoisyRunCount = 64;

using Comparisons = std::map<std::string, TensorComparison>;

/// Widens the bounds with noisy runs of the reference while any comparison fails, and erases those that pass.
/// `runReference` returns the compared tensors by name, and `unperturbed` is its result without noise.
void erasePassing(Comparisons& comparisons, NoiseSwitch& noise, const NamedArrays& unperturbed,
                  const std::function<NamedArrays()>& runReference) {
  for (uint64_t runIndex = 0;; ++runIndex) {
    std::erase_if(comparisons, [](const auto& entry) { return entry.second.passes(); });
    if (comparisons.empty() || runIndex == maxNoisyRunCount) {
      return;
    }
    noise.selectNoise(runIndex);
    try {
      const NamedArrays perturbed = runReference();
      for (auto& [name, comparison] : comparisons) {
        comparison.addPerturbedRun(unperturbed.at(name), perturbed.at(name));
      }
    } catch (const Error&) {
      continue; // The noise changed an index or a shape, so this run shows nothing.
    }
  }
}

Array scaleAndConvert(Reals values, double scale, const TensorType& type) {
  std::ranges::transform(values, values.begin(), [&](double value) { return value * scale; });
  return Array::of(type.shape, values).cast(type.dtype);
}

class GradientCheck {
public:
  GradientCheck(const Case& testCase, const NamedArrays& inputs, const Tolerance& tolerance)
      : case_(testCase), inputs_(inputs), tolerance_(tolerance), config_(testCase.config),
        training_(config_.training.value()),
        graph_(importModel(testCase.model(), config_.bindings, config_.registry->ops(),
                           ImportPurpose::Training)),
        doubleModel_(graph_, training_.loss, inputs) {
    config_.afterPass = nullptr;
    config_.onRemark = nullptr;
    config_.afterKernel = nullptr;
  }

  Strings run() {
    if (std::ranges::all_of(doubleModel_.getGradients(),
                            [](const auto& entry) { return entry.second.elements() == 0; })) {
      return {"there is no gradient to check: the loss depends on no weight or floating-point input"};
    }
    Strings failures = checkFirstBatch();
    if (failures.empty()) {
      failures = checkUpdates(config_, case_.steps, "");
    }
    // Clipping hides the scale of the gradients, and without state a small update vanishes in its weight.
    const Optimizer& optimizer = training_.optimizer;
    const bool isStateless = optimizer.type == "sgd" && optimizer.momentum.value_or(0) == 0;
    if (failures.empty() && (isStateless || optimizer.maxGradNorm)) {
      SessionConfig revealing = config_;
      revealing.training = Training{.loss = training_.loss, .optimizer = optimizer};
      revealing.training->optimizer.maxGradNorm.reset();
      revealing.training->optimizer.momentum = isStateless ? 0.5 : optimizer.momentum;
      revealing.device.tileBytes.reset();
      failures = checkUpdates(revealing, 1, isStateless ? " with a momentum of 0.5" : " without clipping");
    }
    return failures;
  }

private:
  /// Returns `config` with the gradients as further anchors, for which the tiles may have no room.
  [[nodiscard]] SessionConfig anchorGradients(SessionConfig config) const {
    std::vector<Anchor> anchors;
    for (const std::string& tensor : doubleModel_.getGradients() | std::views::keys) {
      anchors.push_back({.tensor = getGradientName(tensor)});
    }
    for (const std::string& name : case_.anchorNames()) {
      if (!std::ranges::contains(anchors, name, &Anchor::tensor)) {
        anchors.push_back({.tensor = name, .kind = AnchorKind::Final});
      }
    }
    config.dataflow.anchors = std::move(anchors);
    config.device.tileBytes.reset();
    return config;
  }

  [[nodiscard]] Session makeReference(const SessionConfig& config, NoiseSwitch& noise) const {
    return Session::reference(case_.model(), referenceConfig(anchorGradients(config), config.bindings),
                              &noise);
  }

  [[nodiscard]] Array getGradient(const NamedArrays& anchors, const std::string& tensor,
                                  int64_t batch) const {
    const Array& gradients = anchors.at(getGradientName(tensor));
    return config_.batchesPerRun() > 1 ? gradients.at(batch) : gradients;
  }

  /// Runs the first step, and returns the gradients of its first batch by the name of their tensor.
  [[nodiscard]] NamedArrays computeFirstGradients(Session& session) const {
    const NamedArrays anchors = session.run(inputs_);
    NamedArrays gradients;
    for (const std::string& tensor : doubleModel_.getGradients() | std::views::keys) {
      gradients[tensor] = getGradient(anchors, tensor, 0);
    }
    return gradients;
  }

  [[nodiscard]] double getLossScale() const { return training_.optimizer.lossScaling.value_or(1); }

  /// Terms that cancel exactly in the model's own types may leave a rounding error in double precision.
  [[nodiscard]] Tolerance getDoubleTolerance() const {
    double maxMagnitude = 0;
    for (const Array& gradient : doubleModel_.getGradients() | std::views::values) {
      maxMagnitude = std::max(maxMagnitude, findMaxMagnitude(gradient));
    }
    return {.rtol = 0, .atol = getFloatFormat(DType::Double).epsilon * maxMagnitude * getLossScale()};
  }

  Strings checkFirstBatch() {
    NoiseSwitch noise;
    bool isClamped = doubleModel_.clampsProbability();
    noise.observer = [&](const KernelContext& call) {
      isClamped = isClamped || (call.batch() == 0 && ops::clampsProbability(call));
    };
    Session reference = makeReference(config_, noise);
    const NamedArrays unperturbed = computeFirstGradients(reference);
    Strings failures = isClamped ? Strings() : compareWithDifferences(doubleModel_, tolerance_);
    if (!failures.empty()) {
      return failures;
    }
    Session compiled(case_.model(), anchorGradients(config_));
    const ComparisonRules rules{.tolerance = tolerance_.isSet() ? tolerance_ : getDoubleTolerance(),
                                .ignoresNonFinite = true};
    Comparisons comparisons;
    for (const auto& [tensor, actual] : computeFirstGradients(compiled)) {
      const Array expected = isClamped ? unperturbed.at(tensor)
                                       : scaleAndConvert(doubleModel_.getGradients().at(tensor).toDoubles(),
                                                         getLossScale(), actual.type());
      comparisons.try_emplace(tensor, actual, expected, rules);
    }
    erasePassing(comparisons, noise, unperturbed, [&] {
      reference.restart();
      return computeFirstGradients(reference);
    });
    for (const auto& [tensor, comparison] : comparisons) {
      failures.push_back(fmt::format("in the compiled program, the gradient of '{}' differs from {}: {}",
                                     tensor, isClamped ? "the reference's" : "central differences",
                                     comparison.describeFailure()));
    }
    return failures;
  }

  void applyUpdates(PlainTrainer& trainer, const NamedArrays& anchors) const {
    const int64_t batchesPerUpdate = config_.options.accumulation * config_.options.replicas;
    for (const auto batches :
         std::views::iota(int64_t{0}, config_.batchesPerRun()) | std::views::chunk(batchesPerUpdate)) {
      std::map<std::string, std::vector<Array>> gradients;
      for (const std::string& tensor : doubleModel_.getGradients() | std::views::keys) {
        if (graph_[graph_.findTensor(tensor)].kind != TensorKind::Weight) {
          continue;
        }
        for (const int64_t batch : batches) {
          gradients[tensor].push_back(getGradient(anchors, tensor, batch));
        }
      }
      trainer.applyUpdate(gradients);
    }
  }

  [[nodiscard]] NamedArrays trainSession(Session& session, int64_t stepCount) const {
    for (int64_t step = 0; step < stepCount; ++step) {
      session.run(inputs_);
    }
    return session.checkpoint().tensors;
  }

  /// An anchor can prevent the rewrite that has a bug, so this observes the gradients only through the
  /// updates.
  [[nodiscard]] Strings checkUpdates(const SessionConfig& config, int64_t stepCount,
                                     std::string_view variant) const {
    PlainTrainer trainer(graph_, config.training.value().optimizer);
    NoiseSwitch noise;
    noise.observer = [&](const KernelContext& call) { trainer.updateStatistics(call); };
    Session reference = makeReference(config, noise);
    for (int64_t step = 0; step < stepCount; ++step) {
      applyUpdates(trainer, reference.run(inputs_));
    }
    const NamedArrays unperturbed = reference.checkpoint().tensors;

    // An update in float rounds about this many times more often than the formulas do.
    constexpr int64_t extraRoundingCount = 4;
    Session compiled(case_.model(), config);
    Comparisons comparisons;
    for (const auto& [name, actual] : trainSession(compiled, stepCount)) {
      if (const auto expected = trainer.getValues().find(name); expected != trainer.getValues().end()) {
        const TensorId weight = graph_.findTensor(name);
        const ComparisonRules rules{
            .tolerance = tolerance_,
            .ignoresNonFinite = true,
            .initialValue = weight == TensorId::None ? Array::zeros(actual.type()) : graph_[weight].value,
            .updateCount = stepCount * config.dataflow.batchesPerStep + extraRoundingCount};
        comparisons.try_emplace(name, actual, scaleAndConvert(expected->second, 1, actual.type()), rules);
      }
    }
    erasePassing(comparisons, noise, unperturbed, [&] {
      reference.restart();
      return trainSession(reference, stepCount);
    });
    Strings failures;
    for (const auto& [name, comparison] : comparisons) {
      failures.push_back(
          fmt::format("after training{}, '{}' differs from what the update formulas give for the "
                      "checked gradients: {}",
                      variant, name, comparison.describeFailure()));
    }
    return failures;
  }

  const Case& case_;
  const NamedArrays& inputs_;
  Tolerance tolerance_;
  /// The case's, without its observers.
  SessionConfig config_;
  Training training_;
  Graph graph_;
  DoubleModel doubleModel_;
};

} // namespace

Strings checkGradients(const Case& testCase, const NamedArrays& inputs, const Tolerance& tolerance) {
  return GradientCheck(testCase, inputs, tolerance).run();
}

} // namespace graphspec::runner
