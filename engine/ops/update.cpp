#include "engine/ops/update.hpp"

#include "engine/ops/define.hpp"
#include "engine/ops/families.hpp"

#include <cmath>

// The ops that carry weights and optimizer state from batch to batch.
//
// An optimizer's inputs are the weight, its state, the gradient and an optional factor for the
// gradient. A negative factor skips the update. Its outputs are the next weight and state.
// The last state may be a double scalar that counts the skipped updates.
// `period` is the number of batches per update.
namespace graphspec::ops {
namespace {

/// The outputs have the types of the first inputs. State may be wider than its weight.
std::vector<TensorType> inferUpdate(const OpContext& op) {
  const size_t gradient = op.outputCount();
  if (!op.hasInput(gradient) || op.inputCount() > gradient + 2) {
    fail("must have a gradient, and at most a factor, after its {} updated inputs", gradient);
  }
  std::vector<TensorType> types;
  for (size_t index = 0; index < op.inputCount(); ++index) {
    if (index + 1 == gradient && hasSkippedUpdateCount(op.op().def->name, gradient)) {
      if (op.inputType(index) != TensorType{.dtype = DType::Double}) {
        fail("its count of skipped updates is {}, but must be a double scalar",
             toString(op.inputType(index)));
      }
      types.push_back(op.inputType(index));
      continue;
    }
    requireType(op, index, Types::Floats);
    requireShape(op, index, index <= gradient ? op.inputShape(0) : Shape{});
    if (computeType(op.inputType(index).dtype) != computeType(op.inputType(0).dtype) && index <= gradient) {
      fail("mixes {} and {}", toString(op.inputType(0).dtype), toString(op.inputType(index).dtype));
    }
    types.push_back(op.inputType(index));
  }
  for (const std::string_view count : {"period", "replicas"}) {
    if (op.attributes().has(count) && op.attributes().integer(count) < 1) {
      fail("its {} must be positive", count);
    }
  }
  return types;
}

uint64_t periodOf(const Attributes& attributes) {
  return static_cast<uint64_t>(attributes.integer("period"));
}

/// Calls `step.template operator()<T>(call, factor)`, unless the update is skipped.
template <typename Step> void update(const KernelContext& call, const Step& step) {
  const size_t slot = call.outputCount() + 1;
  const double factor = call.hasInput(slot) ? call.input(slot).toDoubles()[0] : 1;
  uint64_t batch = call.batch();
  size_t stateCount = call.outputCount();
  if (hasSkippedUpdateCount(call.op().def->name, stateCount)) {
    const double skippedUpdates = call.input(--stateCount).toDoubles()[0];
    call.output(stateCount).span<double>()[0] = skippedUpdates + (factor < 0 ? 1 : 0);
    batch = subtractSkippedBatches(call.attributes(), batch, skippedUpdates);
  }
  if (factor < 0) {
    for (size_t index = 0; index < stateCount; ++index) {
      call.output(index).assign(call.input(index));
    }
    return;
  }
  const KernelContext renumbered(call, call.inputs(), call.outputs(), batch);
  compute<Types::Floats>(renumbered, call.outputType().dtype, [&]<typename T>(const KernelContext& wide) {
    step.template operator()<T>(wide, static_cast<T>(factor));
  });
}

template <typename T> auto rounded(auto... settings) { return std::array{static_cast<T>(settings)...}; }

void sgdKernel(const KernelContext& outer) {
  update(outer, []<typename T>(const KernelContext& call, T factor) {
    const SgdStep step = SgdStep::of(call.attributes(), call.batch());
    const auto [rate, decay, momentum, share] = rounded<T>(step.rate, step.decay, step.momentum, step.share);
    const bool hasVelocity = call.outputCount() >= 2;
    const auto weights = call.input(0).span<const T>();
    const auto velocities = call.input(hasVelocity ? 1 : 0).span<const T>();
    const auto gradients = call.input(call.outputCount()).span<const T>();
    const auto nextWeights = call.output(0).span<T>();
    const auto nextVelocities = call.output(hasVelocity ? 1 : 0).span<T>();
    for (size_t i = 0; i < weights.size(); ++i) {
      T direction = factor * gradients[i] + (decay == 0 ? 0 : decay * weights[i]);
      if (hasVelocity) {
        const T velocity = nextVelocities[i] = momentum * velocities[i] + share * direction;
        direction = step.nesterov ? direction + momentum * velocity : velocity;
      }
      nextWeights[i] = weights[i] - rate * direction;
    }
  });
}

void adamKernel(const KernelContext& outer) {
  update(outer, []<typename T>(const KernelContext& call, T factor) {
    const AdamStep step = AdamStep::of(call.attributes(), call.batch());
    const auto [stepSize, correction, shrink, decay, meanShare, squareShare, beta2, eps] =
        rounded<T>(step.size, step.correction, step.shrink, step.decay, step.meanShare, step.squareShare,
                   step.beta2, step.eps);
    const auto weights = call.input(0).span<const T>();
    const auto means = call.input(1).span<const T>();
    const auto squares = call.input(2).span<const T>();
    const auto gradients = call.input(call.outputCount()).span<const T>();
    const auto nextWeights = call.output(0).span<T>();
    const auto nextMeans = call.output(1).span<T>();
    const auto nextSquares = call.output(2).span<T>();
    for (size_t i = 0; i < weights.size(); ++i) {
      const T gradient = factor * gradients[i] + (decay == 0 ? 0 : decay * weights[i]);
      const T mean = nextMeans[i] = means[i] + meanShare * (gradient - means[i]);
      const T square = nextSquares[i] = beta2 * squares[i] + squareShare * gradient * gradient;
      nextWeights[i] = shrink * weights[i] - stepSize * mean / (std::sqrt(square) / correction + eps);
    }
  });
}

void addToMean(const KernelContext& outer, const AccumulateStep& step) {
  update(outer, [&]<typename T>(const KernelContext& call, T /*factor*/) {
    const auto share = static_cast<T>(step.share);
    std::ranges::transform(call.input(0).span<const T>(), call.input(1).span<const T>(),
                           call.output().span<T>().begin(),
                           [=](T total, T gradient) { return (step.starts ? 0 : total) + share * gradient; });
  });
}

void accumulateKernel(const KernelContext& call) {
  addToMean(call, AccumulateStep::of(call.attributes(), call.batch()));
}

// The mean over the replicas, which take their turns of `period` batches one after another.
void allReduceKernel(const KernelContext& call) {
  const uint64_t period = periodOf(call.attributes());
  const auto replicas = static_cast<uint64_t>(call.attributes().integer("replicas"));
  if ((call.batch() + 1) % period == 0) {
    addToMean(call,
              {.share = 1 / static_cast<double>(replicas), .starts = call.batch() / period % replicas == 0});
  } else {
    call.output().assign(call.input(0));
  }
}

std::vector<TensorType> inferGradientFactor(const OpContext& op) {
  for (size_t index = 0; index < op.inputCount(); ++index) {
    requireType(op, index, Types::Floats);
  }
  return {{.dtype = DType::Double}};
}

// The factor for all gradients: it undoes the loss scaling, and clips their joint norm.
void gradientFactorKernel(const KernelContext& call) {
  double squares = 0;
  for (const Array& gradient : call.inputs()) {
    const DType wide = computeType(gradient.dtype());
    const Array values = gradient.cast(wide);
    const auto addSquares = [&](auto span) {
      std::ranges::for_each(span, [&](double value) { squares += value * value; });
    };
    wide == DType::Float ? addSquares(values.span<const float>()) : addSquares(values.span<const double>());
  }
  const Attributes& attributes = call.attributes();
  const bool scaled = attributes.has("loss_scaling");
  double factor = scaled ? 1 / attributes.real("loss_scaling") : 1;
  const double norm = std::sqrt(squares) * factor;
  if (attributes.has("max_grad_norm")) {
    constexpr double guard = 1e-6; // As in torch.nn.utils.clip_grad_norm_.
    factor *= std::min(attributes.real("max_grad_norm") / (norm + guard), 1.0);
  }
  call.output().span<double>()[0] = scaled && !std::isfinite(norm) ? -1 : factor;
}

} // namespace

bool hasSkippedUpdateCount(std::string_view opType, size_t outputCount) {
  return (opType == "SgdUpdate" && outputCount == 3) || (opType == "AdamUpdate" && outputCount == 4);
}

uint64_t subtractSkippedBatches(const Attributes& attributes, uint64_t batch, double skippedUpdates) {
  const uint64_t period = periodOf(attributes);
  const uint64_t earlierUpdates = batch / period;
  if (std::isnan(skippedUpdates) || skippedUpdates < 0 ||
      skippedUpdates > static_cast<double>(earlierUpdates)) {
    fail("the count of skipped updates is {}, but must be from 0 to {}, the number of earlier updates",
         skippedUpdates, earlierUpdates);
  }
  return batch - static_cast<uint64_t>(skippedUpdates) * period;
}

SgdStep SgdStep::of(const Attributes& attributes, uint64_t batch) {
  return {.rate = attributes.real("learning_rate"),
          .decay = attributes.real("weight_decay"),
          .momentum = attributes.real("momentum"),
          .share = batch < periodOf(attributes) ? 1 : 1 - attributes.real("dampening"),
          .nesterov = attributes.flag("nesterov")};
}

AdamStep AdamStep::of(const Attributes& attributes, uint64_t batch) {
  const uint64_t update = batch / periodOf(attributes) + 1;
  const double rate = attributes.real("learning_rate");
  const double decay = attributes.real("weight_decay");
  const double beta1 = attributes.real("beta1");
  const double beta2 = attributes.real("beta2");
  const bool decoupled = attributes.flag("decoupled");
  return {.size = rate / (1 - std::pow(beta1, update)),
          .correction = std::sqrt(1 - std::pow(beta2, update)),
          .shrink = decoupled ? 1 - rate * decay : 1,
          .decay = decoupled ? 0 : decay,
          .meanShare = 1 - beta1,
          .squareShare = 1 - beta2,
          .beta2 = beta2,
          .eps = attributes.real("eps")};
}

AccumulateStep AccumulateStep::of(const Attributes& attributes, uint64_t batch) {
  const uint64_t period = periodOf(attributes);
  return {.share = 1 / static_cast<double>(period), .starts = batch % period == 0};
}

void addUpdateOps(OpRegistry& registry) {
  const AttributeDef period = attribute("period", 1);
  const AttributeDef rate = attribute("learning_rate", AttributeKind::Real);
  const AttributeDef decay = attribute("weight_decay", 0.0);
  registry.add({.name = "SgdUpdate",
                .domain = graphspecDomain,
                .inputs = {2, 5},
                .outputs = {1, 3},
                .attributes = {rate, decay, attribute("momentum", 0.0), attribute("dampening", 0.0),
                               attribute("nesterov", 0), period},
                .updatesState = true,
                .infer = inferUpdate,
                .kernel = sgdKernel});
  registry.add({.name = "AdamUpdate",
                .domain = graphspecDomain,
                .inputs = {4, 6},
                .outputs = {3, 4},
                .attributes = {rate, decay, attribute("beta1", 0.9), attribute("beta2", 0.999),
                               attribute("eps", 1e-8), attribute("decoupled", 0), period},
                .updatesState = true,
                .infer = inferUpdate,
                .kernel = adamKernel});
  registry.add({.name = "Accumulate",
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = {period},
                .updatesState = true,
                .infer = inferUpdate,
                .kernel = accumulateKernel});
  registry.add({.name = "AllReduce",
                .domain = graphspecDomain,
                .inputs = {2},
                .attributes = {period, attribute("replicas", 1)},
                .updatesState = true,
                .infer = inferUpdate,
                .kernel = allReduceKernel});
  registry.add({.name = "StatisticsUpdate",
                .domain = graphspecDomain,
                .inputs = {2},
                // The factor by which a batch scales the statistic, unless input 1's producer has it.
                .attributes = {attribute("momentum", AttributeKind::Real)},
                .updatesState = true,
                .infer = inferUpdate,
                .kernel = [](const KernelContext& call) { call.output().assign(call.input(1)); }});
  registry.add({.name = "GradientFactor",
                .domain = graphspecDomain,
                .inputs = {1, Arity::many},
                .attributes = {attribute("loss_scaling", AttributeKind::Real),
                               attribute("max_grad_norm", AttributeKind::Real)},
                .infer = inferGradientFactor,
                .kernel = gradientFactorKernel});
  registry.add(
      {.name = "Init",
       .domain = graphspecDomain,
       .inputs = {0},
       .attributes = {attribute("shape", AttributeKind::Ints), attribute("dtype", AttributeKind::Int)},
       .rounding = Rounding::Exact,
       .infer =
           [](const OpContext& op) {
             return std::vector{
                 TensorType{dtypeFromOnnx(op.attributes().integer("dtype")), op.attributes().ints("shape")}};
           },
       .kernel =
           [](const KernelContext& call) {
             std::fill_n(call.output().data(), call.output().bytes(), std::byte{0});
           }});
}

} // namespace graphspec::ops
