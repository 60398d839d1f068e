// The optimizers of ai.onnx.preview.training. Each takes the learning rate, the step count, and
// then lists of equal length: weights, their gradients, and each kind of state. It gives the same
// lists without the gradients.

#include "engine/ir/domains.hpp"
#include "engine/ops/doubles.hpp"
#include "engine/ops/element_types.hpp"
#include "engine/ops/families.hpp"
#include "engine/ops/layer.hpp"

#include <cmath>

namespace graphspec::ops {
namespace {

constexpr size_t firstWeightInput = 2;

/// The step of one element. It gets the weight, the regularised gradient and the states; it
/// updates the states and gives the new weight.
template <size_t States> using StepRule = std::function<double(double, double, std::array<double, States>&)>;
template <size_t States>
using StepRuleMaker = StepRule<States> (*)(const OpContext&, double rate, double step);

StepRule<1> adagradRule(const OpContext& op, double rate, double step) {
  rate /= 1 + step * op.attributes().real("decay_factor");
  return
      [rate, epsilon = op.attributes().real("epsilon")](double x, double g, std::array<double, 1>& squares) {
        squares[0] += g * g;
        return x - rate * g / (std::sqrt(squares[0]) + epsilon);
      };
}

StepRule<1> momentumRule(const OpContext& op, double rate, double step) {
  const bool nesterov = choice(op, "mode", {"standard", "nesterov"}) == 1;
  const double alpha = op.attributes().real("alpha");
  const double beta = op.attributes().real("beta");
  return [=](double x, double g, std::array<double, 1>& velocity) {
    velocity[0] = alpha * velocity[0] + (step > 0 ? beta : 1) * g;
    return x - rate * (nesterov ? g + alpha * velocity[0] : velocity[0]);
  };
}

StepRule<2> adamRule(const OpContext& op, double rate, double step) {
  const double alpha = op.attributes().real("alpha");
  const double beta = op.attributes().real("beta");
  const double epsilon = op.attributes().real("epsilon");
  const double kept = 1 - op.attributes().real("norm_coefficient_post");
  rate *= step > 0 ? std::sqrt(1 - std::pow(beta, step)) / (1 - std::pow(alpha, step)) : 1;
  return [=](double x, double g, std::array<double, 2>& moments) {
    moments = {std::lerp(g, moments[0], alpha), std::lerp(g * g, moments[1], beta)};
    return kept * (x - rate * moments[0] / (std::sqrt(moments[1]) + epsilon));
  };
}

template <size_t States, StepRuleMaker<States> MakeRule>
std::vector<TensorType> inferOptimizerStep(const OpContext& op) {
  requireType(op, 0, Types::Floats);
  requireOneOf(op, 1, {DType::Int64});
  requireBroadcastsTo(op, 0, {1});
  requireBroadcastsTo(op, 1, {1});
  MakeRule(op, 0, 0);
  const size_t tensors = op.inputCount() - firstWeightInput;
  const size_t weights = tensors / (States + 2);
  if (tensors % (States + 2) != 0 || op.outputCount() != tensors - weights) {
    fail("needs {} inputs and {} outputs for each weight, but has {} and {} in all", States + 2, States + 1,
         tensors, op.outputCount());
  }
  std::vector<TensorType> types;
  for (size_t index = 0; index < tensors; ++index) {
    const TensorType& weight = op.inputType(firstWeightInput + index % weights);
    requireType(op, firstWeightInput + index, Types::Floats);
    requireOneOf(op, firstWeightInput + index, {weight.dtype});
    requireShape(op, firstWeightInput + index, weight.shape);
    types.push_back(weight);
  }
  return types;
}

template <size_t States, StepRuleMaker<States> MakeRule> void optimizerStepKernel(const KernelContext& call) {
  const StepRule<States> rule = MakeRule(call, call.input(0).toDoubles()[0], call.input(1).toDoubles()[0]);
  const double regularisation = call.attributes().real("norm_coefficient");
  const size_t weights = call.outputCount() / (States + 1);
  for (size_t weight = 0; weight < weights; ++weight) {
    const auto read = [&](size_t list) {
      return call.input(firstWeightInput + list * weights + weight).toDoubles();
    };
    const Reals gradient = read(1);
    std::array<Reals, States + 1> results;
    for (size_t list = 0; list <= States; ++list) {
      results[list] = read(list == 0 ? 0 : list + 1);
    }
    for (size_t i = 0; i < gradient.size(); ++i) {
      std::array<double, States> states{};
      for (size_t state = 0; state < States; ++state) {
        states[state] = results[state + 1][i];
      }
      results[0][i] = rule(results[0][i], regularisation * results[0][i] + gradient[i], states);
      for (size_t state = 0; state < States; ++state) {
        results[state + 1][i] = states[state];
      }
    }
    for (size_t list = 0; list <= States; ++list) {
      store(results[list], call.output(list * weights + weight));
    }
  }
}

template <size_t States, StepRuleMaker<States> MakeRule>
OpDef optimizerStep(std::string_view name, const std::vector<AttributeDef>& attributes) {
  return {.name = name,
          .domain = trainingDomain,
          .inputs = {firstWeightInput + States + 2, Arity::many},
          .outputs = {States + 1, Arity::many},
          .attributes = attributes,
          .infer = inferOptimizerStep<States, MakeRule>,
          .kernel = optimizerStepKernel<States, MakeRule>};
}

} // namespace

void addOptimizerStepOps(OpRegistry& registry) {
  const AttributeDef epsilon = attribute("epsilon", double{1e-6F});
  const AttributeDef norm = attribute("norm_coefficient", 0.0);
  registry.add(optimizerStep<1, adagradRule>("Adagrad", {attribute("decay_factor", 0.0), epsilon, norm}));
  registry.add(
      optimizerStep<2, adamRule>("Adam", {attribute("alpha", double{0.9F}), attribute("beta", double{0.999F}),
                                          epsilon, norm, attribute("norm_coefficient_post", 0.0)}));
  registry.add(optimizerStep<1, momentumRule>(
      "Momentum",
      {attribute("alpha", AttributeKind::Real), attribute("beta", AttributeKind::Real),
       attribute("mode", AttributeKind::String), attribute("norm_coefficient", AttributeKind::Real)}));
}

} // namespace graphspec::ops
