#include "engine/ops/gate_activation.hpp"

#include "engine/ops/activation.hpp"
#include "engine/support/suggest.hpp"

#include <array>
#include <cctype>
#include <cmath>

namespace graphspec::ops {
namespace {

struct Definition {
  std::string_view name;
  Activated (*function)(double x, double alpha, double beta);
  /// The defaults, for the parameters that the function has.
  std::optional<double> alpha;
  std::optional<double> beta;
};

Activated sigmoidGate(double x, double /*alpha*/, double /*beta*/) {
  const double y = sigmoid(x);
  return {y, y * (1 - y)};
}

Activated scaledTanh(double x, double alpha, double beta) {
  const double y = std::tanh(beta * x);
  return {alpha * y, alpha * beta * (1 - y * y)};
}

Activated affine(double x, double alpha, double beta) { return {alpha * x + beta, alpha}; }

Activated thresholdedRelu(double x, double alpha, double /*beta*/) {
  return x <= alpha ? Activated{0, 0} : Activated{x, 1};
}

Activated leakyReluGate(double x, double alpha, double /*beta*/) { return affine(x, x > 0 ? 1 : alpha, 0); }

Activated hardSigmoidGate(double x, double alpha, double beta) {
  const double y = hardSigmoid(x, alpha, beta);
  return {y, y > 0 && y < 1 ? alpha : 0};
}

Activated elu(double x, double alpha, double /*beta*/) {
  return x > 0 ? Activated{x, 1} : Activated{alpha * std::expm1(x), alpha * std::exp(x)};
}

Activated softsign(double x, double /*alpha*/, double /*beta*/) {
  const double divisor = 1 + std::abs(x);
  return {x / divisor, 1 / (divisor * divisor)};
}

constexpr auto definitions = std::to_array<Definition>({
    {"Relu", [](double x, double, double) { return thresholdedRelu(x, 0, 0); }},
    {"Tanh", [](double x, double, double) { return scaledTanh(x, 1, 1); }},
    {"Sigmoid", sigmoidGate},
    {"Affine", affine, 1, 0},
    {"LeakyRelu", leakyReluGate, 0.01},
    {"ThresholdedRelu", thresholdedRelu, 1},
    {"ScaledTanh", scaledTanh, 1, 1},
    {"HardSigmoid", hardSigmoidGate, 0.2, 0.5},
    {"Elu", elu, 1},
    {"Softsign", softsign},
    {"Softplus", [](double x, double, double) { return Activated{softplus(x), sigmoid(x)}; }},
});

/// Exporters disagree about capitals.
const Definition& definitionOf(std::string_view name) {
  const auto fold = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<std::string_view> known;
  for (const Definition& definition : definitions) {
    if (std::ranges::equal(name, definition.name, {}, fold, fold)) {
      return definition;
    }
    known.push_back(definition.name);
  }
  fail("unknown activation '{}'{}", name, suggestion(name, known));
}

/// Only the functions that have a parameter take a value from its list.
double takeParameter(std::span<const double>& given, std::optional<double> fallback) {
  if (!fallback || given.empty()) {
    return fallback.value_or(0);
  }
  return std::exchange(given, given.subspan(1)).front();
}

} // namespace

Activated GateActivation::operator()(double x) const {
  return std::abs(x) > clip ? Activated{unclipped(std::copysign(clip, x)).value, 0} : unclipped(x);
}

std::vector<GateActivation> readActivations(const Attributes& attributes, const Strings& defaults) {
  const Strings& names = attributes.has("activations") ? attributes.strings("activations") : defaults;
  if (names.size() != defaults.size()) {
    fail("attribute 'activations' has {} names, but must have {}", names.size(), defaults.size());
  }
  const auto list = [&](std::string_view name) {
    return attributes.has(name) ? attributes.reals(name) : std::span<const double>{};
  };
  std::span<const double> alphas = list("activation_alpha");
  std::span<const double> betas = list("activation_beta");
  const double clip = attributes.has("clip") ? attributes.real("clip") : GateActivation{}.clip;
  if (std::isnan(clip) || clip <= 0) {
    fail("attribute 'clip' is {}, but must be positive", attributeToString(clip));
  }
  std::vector<GateActivation> activations;
  for (const std::string& name : names) {
    const Definition& definition = definitionOf(name);
    activations.push_back({definition.function, takeParameter(alphas, definition.alpha),
                           takeParameter(betas, definition.beta), clip});
  }
  return activations;
}

} // namespace graphspec::ops
