#include "engine/options/training.hpp"

#include "engine/support/error.hpp"
#include "engine/support/suggest.hpp"

#include <algorithm>
#include <cmath>

namespace graphspec {

std::span<const OptimizerSettingDef> optimizerSettingDefs() {
  static const std::vector<OptimizerSettingDef> defs{
      {.name = "type",
       .field = &Optimizer::type,
       .help = "The update rule.",
       .choices = {"sgd", "adam", "adamw"}},
      {.name = "learning_rate",
       .field = &Optimizer::learningRate,
       .help = "Default 0.01 for sgd, and 0.001 otherwise."},
      {.name = "weight_decay",
       .field = &Optimizer::weightDecay,
       .help = "Added to the gradient, except that adamw shrinks the weight directly. Default 0, or 0.01 for "
               "adamw."},
      {.name = "momentum", .field = &Optimizer::momentum, .help = "For sgd. Default 0."},
      {.name = "dampening", .field = &Optimizer::dampening, .help = "For sgd with momentum. Default 0."},
      {.name = "nesterov", .field = &Optimizer::nesterov, .help = "For sgd with momentum and no dampening."},
      {.name = "beta1", .field = &Optimizer::beta1, .help = "For adam and adamw. Default 0.9."},
      {.name = "beta2", .field = &Optimizer::beta2, .help = "For adam and adamw. Default 0.999."},
      {.name = "eps", .field = &Optimizer::eps, .help = "For adam and adamw. Default 1e-8."},
      {.name = "max_grad_norm",
       .field = &Optimizer::maxGradNorm,
       .help = "Scale the gradients down so that their joint L2 norm is at most this."},
      {.name = "loss_scaling",
       .field = &Optimizer::lossScaling,
       .help = "Multiply the loss's gradient by this and divide it out in the update, which is skipped on "
               "overflow."},
  };
  return defs;
}

void checkOptimizer(const Optimizer& optimizer) {
  const std::vector<std::string_view> types = optimizerSettingDefs().front().choices;
  if (!std::ranges::contains(types, optimizer.type)) {
    fail("unknown optimizer type '{}'{}", optimizer.type, suggestion(optimizer.type, types));
  }
  const auto check = [&](std::string_view name, std::optional<double> value, bool applies,
                         std::string_view range, bool inRange) {
    if (value && !applies) {
      fail("optimizer '{}' has no {}", optimizer.type, name);
    }
    if (value && (!std::isfinite(*value) || !inRange)) {
      fail("{} is {}, but must be {}", name, *value, range);
    }
  };
  const bool sgd = optimizer.type == "sgd";
  check("learning_rate", optimizer.learningRate, true, "finite and at least 0", optimizer.learningRate >= 0);
  check("weight_decay", optimizer.weightDecay, true, "finite and at least 0", optimizer.weightDecay >= 0);
  check("momentum", optimizer.momentum, sgd, "finite and at least 0", optimizer.momentum >= 0);
  check("dampening", optimizer.dampening, sgd, "from 0 to 1",
        optimizer.dampening >= 0 && optimizer.dampening <= 1);
  check("beta1", optimizer.beta1, !sgd, "at least 0 and below 1",
        optimizer.beta1 >= 0 && optimizer.beta1 < 1);
  check("beta2", optimizer.beta2, !sgd, "at least 0 and below 1",
        optimizer.beta2 >= 0 && optimizer.beta2 < 1);
  check("eps", optimizer.eps, !sgd, "finite and at least 0", optimizer.eps >= 0);
  check("max_grad_norm", optimizer.maxGradNorm, true, "finite and above 0", optimizer.maxGradNorm > 0);
  check("loss_scaling", optimizer.lossScaling, true, "finite and above 0", optimizer.lossScaling > 0);
  if (optimizer.nesterov && (optimizer.momentum.value_or(0) == 0 || optimizer.dampening.value_or(0) != 0)) {
    fail("nesterov needs optimizer 'sgd' with a momentum above 0 and no dampening");
  }
}

} // namespace graphspec
