#include "engine/ops/loss.hpp"

#include "engine/ops/doubles.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/softmax.hpp"
#include "engine/ops/widened_gradient.hpp"

#include <numeric>

namespace graphspec::ops {
namespace {

enum class Reduction : uint8_t { Mean, Sum, None };

/// The losses of ai.graphcore, and their gradient ops, capitalise the names.
enum class Spelling : uint8_t { Onnx, Graphcore };

Reduction reductionOf(const OpContext& op, Spelling spelling) {
  return static_cast<Reduction>(spelling == Spelling::Onnx
                                    ? choice(op, "reduction", {"mean", "sum", "none"})
                                    : choice(op, "reduction", {"Mean", "Sum", "None"}));
}

/// Writes the terms of a loss, or their sum, divided by `divisor`.
void writeLoss(Reals terms, Reduction reduction, double divisor, const Array& loss) {
  if (reduction != Reduction::None) {
    terms = {std::ranges::fold_left(terms, 0.0, std::plus()) / divisor};
  }
  store(terms, loss);
}

// Losses of a tensor alone: L1 and IdentityLoss.

double divisorOf(const OpContext& op) {
  const bool mean = reductionOf(op, Spelling::Graphcore) == Reduction::Mean;
  return mean ? static_cast<double>(op.inputType(0).elements()) : 1;
}

std::vector<TensorType> inferUnlabelled(const OpContext& op) {
  const bool reduces = reductionOf(op, Spelling::Graphcore) != Reduction::None;
  return {{requireSameTypes(op, Types::Numbers), reduces ? Shape{} : op.inputShape(0)}};
}

void unlabelledKernel(const KernelContext& call) {
  Reals terms = call.input(0).toDoubles();
  if (call.op().is("L1")) {
    const double lambda = call.attributes().real("lambda");
    std::ranges::transform(terms, terms.begin(), [&](double x) { return lambda * std::abs(x); });
  }
  writeLoss(std::move(terms), reductionOf(call, Spelling::Graphcore), divisorOf(call), call.output());
}

void identityLossGradient(GradientBuilder& builder) {
  const TensorId share = scaled(builder, builder.outputGradient(), 1 / divisorOf(builder));
  builder.set(0, builder.expand(share, builder.inputShape(0)));
}

void l1Gradient(GradientBuilder& builder) {
  builder.set(0, builder.add("L1Grad", {builder.outputGradient(), builder.input(0)},
                             {{"scale", builder.attributes().real("lambda") / divisorOf(builder)}}));
}

std::vector<TensorType> inferL1Grad(const OpContext& op) {
  return {{requireSameTypes(op, Types::Floats), broadcastShapes(op.inputShape(0), op.inputShape(1))}};
}

/// `dy * scale * sign(x)`
void l1GradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const double scale = wide.attributes().real("scale");
    const T* dy = elementsOf<T>(wide.input(0));
    const T* x = elementsOf<T>(wide.input(1));
    T* dx = elementsOf<T>(wide.output());
    forEachBroadcast(
        wide.output().shape(), wide.input(0).shape(), wide.input(1).shape(),
        [&](int64_t i, int64_t a, int64_t b) { dx[i] = dy[a] * scale * ((x[b] > 0) - (x[b] < 0)); });
  });
}

// Losses of predictions against class labels: SoftmaxCrossEntropyLoss, NegativeLogLikelihoodLoss and Nll.

enum class Predictions : uint8_t { Scores, LogProbabilities, Probabilities };

/// A labelled loss or its gradient op, which takes the loss's gradient ahead of the loss's inputs.
struct Classification {
  size_t input;
  size_t labels = input + 1;
  size_t weights = input + 2;
  Predictions predictions = Predictions::LogProbabilities;
  Reduction reduction = Reduction::Mean;
  size_t classAxis = 1;
  std::optional<int64_t> ignored;
  bool isNll = false;
  /// The lower bound to which Nll clamps a probability. The values are PopART's.
  double minProbability = 0;

  explicit Classification(const OpContext& op) : input(op.op().def->domain == graphspecDomain ? 1 : 0) {
    const std::string_view type = op.op().def->name;
    isNll = type.contains("Nll");
    minProbability = op.inputType(input).dtype == DType::Float16 ? 6.104e-5 : 1e-7;
    requireRank(op, input, isNll ? 1 : 2, maxRank);
    reduction = reductionOf(op, isNll ? Spelling::Graphcore : Spelling::Onnx);
    if (isNll) {
      classAxis = op.inputType(input).rank() - 1;
      predictions = op.attributes().flag("inputIsLogProbability") ? predictions : Predictions::Probabilities;
    } else if (type.starts_with("Softmax")) {
      predictions = Predictions::Scores;
    }
    if (const std::string_view name = isNll ? "ignoreIndex" : "ignore_index"; op.attributes().has(name)) {
      ignored = op.attributes().integer(name);
    }
  }

  [[nodiscard]] double clampProbability(double probability) const {
    return std::max(probability, minProbability);
  }
};

std::vector<TensorType> inferLabelled(const OpContext& op) {
  const Classification loss(op);
  const TensorType& input = op.inputType(loss.input);
  Shape samples = input.shape;
  samples.erase(samples.begin() + static_cast<int64_t>(loss.classAxis));
  requireType(op, loss.input, Types::Floats);
  requireType(op, loss.labels, Types::Integers);
  requireShape(op, loss.labels, samples);
  if (op.hasInput(loss.weights)) {
    requireType(op, loss.weights, Types::Floats);
    requireShape(op, loss.weights, {input.shape[loss.classAxis]});
  }
  const TensorType result{input.dtype, loss.reduction == Reduction::None ? samples : Shape{}};
  if (loss.input == 0) {
    return {result, input};
  }
  requireShape(op, 0, result.shape);
  return {input};
}

/// The samples of one call that count.
struct Samples {
  struct Sample {
    int64_t number;
    Lane lane;
    /// The position of the prediction for the sample's label.
    int64_t target;
    double weight;
  };

  std::vector<Sample> counted;
  double divisor = 1;

  Samples(const KernelContext& call, const Classification& loss) {
    const AxisSplit split(call.inputShape(loss.input), loss.classAxis);
    const Ints labels = call.input(loss.labels).toInts();
    const Reals weights = call.hasInput(loss.weights) ? call.input(loss.weights).toDoubles() : Reals();
    double total = 0;
    for (int64_t number = 0; number < std::ssize(labels); ++number) {
      const int64_t label = labels[number];
      if (label == loss.ignored) {
        continue;
      }
      if (label < 0 || label >= split.length) {
        fail("label {} of sample {} is out of range for {} classes", label, number, split.length);
      }
      const Lane lane = laneAt(split, number);
      const double weight = weights.empty() ? 1 : weights[label];
      counted.push_back({number, lane, lane[label], weight});
      total += weight;
    }
    // If every label is ignored, the mean is 0 for PopART's Nll, and 0 / 0 for ONNX's losses.
    divisor = loss.reduction != Reduction::Mean || (loss.isNll && counted.empty()) ? 1 : total;
  }
};

void labelledKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const Classification loss(wide);
    const Samples samples(wide, loss);
    const T* x = elementsOf<T>(wide.input(loss.input));
    Reals terms(wide.input(loss.labels).elements());
    for (const auto& [number, lane, target, weight] : samples.counted) {
      const double logProbability =
          loss.predictions == Predictions::Scores          ? LaneSoftmax(x, lane).logProbability(x[target])
          : loss.predictions == Predictions::Probabilities ? std::log(loss.clampProbability(x[target]))
                                                           : x[target];
      terms[number] = -weight * logProbability;
    }
    writeLoss(std::move(terms), loss.reduction, samples.divisor, wide.output());

    if (wide.outputCount() > 1) {
      T* logProbabilities = elementsOf<T>(wide.output(1));
      forEachLane({wide.inputShape(0), loss.classAxis},
                  [&](const Lane& lane) { LaneSoftmax(x, lane).writeLogProbabilities(logProbabilities); });
    }
  });
}

void labelledGradKernel(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const Classification loss(wide);
    const Samples samples(wide, loss);
    const Reals dy = wide.input(0).toDoubles();
    const T* x = elementsOf<T>(wide.input(loss.input));
    T* dx = zeroed<T>(wide.output());
    for (const auto& [number, lane, target, weight] : samples.counted) {
      const double share = dy[loss.reduction == Reduction::None ? number : 0] * weight / samples.divisor;
      if (loss.predictions == Predictions::Scores) {
        LaneSoftmax(x, lane).writeProbabilities(dx, share);
      }
      dx[target] -=
          loss.predictions == Predictions::Probabilities ? share / loss.clampProbability(x[target]) : share;
    }
  });
}

/// The gradient of a Softmax's input, from the probabilities that an Nll reads: a multiple of p - onehot.
void computeSoftmaxNllGrad(const KernelContext& call) {
  compute<Types::Floats>(call, call.output().dtype(), []<typename T>(const KernelContext& wide) {
    const Classification loss(wide);
    const Samples samples(wide, loss);
    const Reals dy = wide.input(0).toDoubles();
    const T* probabilities = elementsOf<T>(wide.input(loss.input));
    T* dx = zeroed<T>(wide.output());
    for (const auto& [number, lane, target, weight] : samples.counted) {
      const double scale = dy[loss.reduction == Reduction::None ? number : 0] / samples.divisor;
      for (int64_t i = 0; i < lane.length; ++i) {
        dx[lane[i]] = scale * (probabilities[lane[i]] - (lane[i] == target ? 1.0 : 0.0));
      }
    }
  });
}

/// The classes' weights are not differentiable, in ONNX as in PyTorch.
void labelledGradient(GradientBuilder& builder) {
  if (builder.hasInput(2)) {
    builder.setNone(2);
  }
  if (!builder.needs(0)) {
    return;
  }
  std::vector<TensorId> parts;
  if (builder.outputGradient() != TensorId::None) {
    std::vector<TensorId> inputs = builder.op().inputs;
    inputs.insert(inputs.begin(), builder.outputGradient());
    parts.push_back(builder.add(fmt::format("{}Grad", builder.op().def->name), inputs, builder.attributes()));
  }
  if (builder.outputCount() > 1 && builder.outputGradient(1) != TensorId::None) {
    parts.push_back(
        builder.add("LogSoftmaxGrad", {builder.outputGradient(1), builder.output(1)}, {{"axis", 1}}));
  }
  builder.set(0, parts.size() == 1 ? parts[0] : builder.add("Add", parts));
}

/// Only the gradient through both of SoftmaxCrossEntropyLoss's outputs is a sum of several ops.
void buildLabelledGradient(GradientBuilder& builder) {
  const bool usesBothOutputs = builder.outputCount() > 1 && builder.outputGradient(0) != TensorId::None &&
                               builder.outputGradient(1) != TensorId::None;
  usesBothOutputs ? differentiateWidened(builder, labelledGradient) : labelledGradient(builder);
}

void addLabelled(OpRegistry& registry, OpDef loss, std::string_view gradName) {
  registry.add({.name = gradName,
                .domain = graphspecDomain,
                .inputs = {loss.inputs.least + 1, loss.inputs.most + 1},
                .attributes = loss.attributes,
                // The gradient of a loss that includes a softmax subtracts 1 from a probability.
                .rounding = loss.rounding == Rounding::Shifted ? Rounding::Gated : Rounding::Relative,
                .infer = inferLabelled,
                .kernel = labelledGradKernel});
  loss.infer = inferLabelled;
  loss.kernel = labelledKernel;
  loss.gradient = buildLabelledGradient;
  registry.add(std::move(loss));
}

} // namespace

bool clampsProbability(const KernelContext& call) {
  if (!call.op().is("Nll") || call.attributes().flag("inputIsLogProbability")) {
    return false;
  }
  const Classification loss(call);
  const Reals probabilities = call.input(loss.input).toDoubles();
  return std::ranges::any_of(Samples(call, loss).counted, [&](const Samples::Sample& sample) {
    return probabilities[sample.target] < loss.minProbability;
  });
}

void addLossOps(OpRegistry& registry) {
  const std::vector<AttributeDef> onnx{attribute("reduction", "mean"),
                                       attribute("ignore_index", AttributeKind::Int)};
  addLabelled(registry,
              {.name = "SoftmaxCrossEntropyLoss",
               .since = 12,
               .inputs = {2, 3},
               .outputs = {1, 2},
               .attributes = onnx,
               .rounding = Rounding::Shifted},
              "SoftmaxCrossEntropyLossGrad");
  addLabelled(registry,
              {.name = "NegativeLogLikelihoodLoss", .since = 12, .inputs = {2, 3}, .attributes = onnx},
              "NegativeLogLikelihoodLossGrad");

  const AttributeDef reduction = attribute("reduction", "Mean");
  const std::vector<AttributeDef> nll{reduction, attribute("ignoreIndex", AttributeKind::Int),
                                      attribute("inputIsLogProbability", 0)};
  addLabelled(registry, {.name = "Nll", .domain = graphcoreDomain, .inputs = {2}, .attributes = nll},
              "NllGrad");
  registry.add({.name = "SoftmaxNllGrad",
                .domain = graphspecDomain,
                .inputs = {3},
                .attributes = nll,
                .infer = inferLabelled,
                .kernel = computeSoftmaxNllGrad});
  registry.add({.name = "IdentityLoss",
                .domain = graphcoreDomain,
                .attributes = {reduction},
                .infer = inferUnlabelled,
                .kernel = unlabelledKernel,
                .gradient = identityLossGradient});
  registry.add({.name = "L1",
                .domain = graphcoreDomain,
                .attributes = {reduction, attribute("lambda", 1.0)},
                .infer = inferUnlabelled,
                .kernel = unlabelledKernel,
                .gradient = l1Gradient});
  registry.add({.name = "L1Grad",
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = {attribute("scale", 1.0)},
                .elementwise = true,
                .infer = inferL1Grad,
                .kernel = l1GradKernel});
}

} // namespace graphspec::ops
