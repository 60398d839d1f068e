#include "engine/ir/reverse_sweep.hpp"

#include <ranges>

namespace graphspec {

ReverseSweep::ReverseSweep(Graph& graph, std::span<const TensorId> sources)
    : graph_(graph), forward_(graph.ops()), varies_(graph.tensorIdLimit()), partials_(graph.tensorIdLimit()),
      gradients_(graph.tensorIdLimit(), TensorId::None) {
  for (const TensorId source : sources) {
    varies_[indexOf(source)] = true;
  }
  for (const OpId id : forward_) {
    const Op& op = graph[id];
    if (!op.is("Detach") && std::ranges::any_of(op.inputs, [&](TensorId input) { return varies(input); })) {
      for (const TensorId output : op.outputs) {
        varies_[indexOf(output)] = isFloat(graph[output].type.dtype);
      }
    }
  }
}

Builder ReverseSweep::builderFor(TensorId id) const {
  const Op* producer = graph_.producerOf(id);
  return {graph_, producer != nullptr ? producer->name : graph_[id].name,
          producer != nullptr ? producer->annotations : Annotations{}, Section::Backward, OpId::None};
}

void ReverseSweep::run() {
  for (size_t index = forward_.size(); index-- > 0;) {
    differentiate(graph_[forward_[index]]);
  }
}

TensorId ReverseSweep::gradientOf(TensorId id) {
  std::vector<TensorId> partials = std::exchange(partials_[indexOf(id)], {});
  if (!partials.empty()) {
    gradients_[indexOf(id)] =
        partials.size() == 1 ? partials[0] : builderFor(id).addAs("GradSum", "Sum", std::move(partials));
  }
  return gradients_[indexOf(id)];
}

void ReverseSweep::differentiate(const Op& op) {
  auto outputGradients = op.outputs |
                         std::views::transform([&](TensorId output) { return gradientOf(output); }) |
                         std::ranges::to<std::vector>();
  auto needed = op.inputs | std::views::transform([&](TensorId input) { return varies(input); }) |
                std::ranges::to<std::vector>();
  if (std::ranges::count(outputGradients, TensorId::None) == std::ssize(op.outputs) ||
      !std::ranges::contains(needed, true)) {
    return;
  }
  GradientBuilder builder(graph_, op, std::move(outputGradients), needed);
  try {
    if (op.def->gradient != nullptr) {
      op.def->gradient(builder);
    }
  } catch (const Error& error) {
    fail("the gradient of {}: {}", describe(op), error.what());
  }
  for (size_t index = 0; index < op.inputs.size(); ++index) {
    const std::optional<TensorId> partial = builder.results()[index];
    if (needed[index] && !partial) {
      fail("{} has no gradient for its input '{}', which the loss depends on; {}", describe(op),
           graph_[op.inputs[index]].name, adviceForNoGradient(op));
    }
    if (needed[index] && *partial != TensorId::None) {
      addPartial(op.inputs[index], *partial);
    }
  }
}

std::string adviceForNoGradient(const Op& op) {
  return op.attributes.has("body")
             ? fmt::format("training unrolls a loop only if the data does not decide how often it runs, and "
                           "it comes to at most {} ops",
                           maxUnrolledOps)
             : "cut the path with Detach";
}

} // namespace graphspec
