#include "engine/passes/tiles/gradient_origins.hpp"

#include "engine/passes/roots.hpp"

namespace graphspec::passes {
namespace {

/// The forward op that a gradient op is named after, if it is still there.
const Op* forwardOpOf(const Graph& graph, const Op& gradient) {
  const OpId id = graph.findOp(gradient.name.substr(0, gradient.name.rfind('/')));
  return id == OpId::None || id == gradient.id ? nullptr : &graph[id];
}

} // namespace

bool isSliceGradient(const Graph& graph, const Op& op) {
  if (op.section != Section::Backward || !op.is("Pad")) {
    return false;
  }
  // The other Pads of the backward pass undo a forward Pad, and so crop.
  const Op* forward = forwardOpOf(graph, op);
  return forward != nullptr
             ? forward->is("Slice")
             : std::ranges::any_of(op.attributes.ints("pads"), [](int64_t pad) { return pad > 0; });
}

std::vector<TensorId> findForwardTensors(const Graph& graph) {
  std::vector<TensorId> forward(graph.tensorIdLimit(), TensorId::None);
  const auto relate = [&](TensorId gradient, TensorId tensor) {
    if (gradient != TensorId::None && tensor != TensorId::None &&
        graph[gradient].type.elements() == graph[tensor].type.elements()) {
      forward[indexOf(gradient)] = tensor;
    }
  };
  const std::vector<OpId> ops = graph.ops();
  for (size_t index = ops.size(); index-- > 0;) {
    const Op& op = graph[ops[index]];
    if (op.section != Section::Backward) {
      continue;
    }
    for (const TensorId output : op.outputs) {
      relate(output, differentiatedTensor(graph, graph[output].name));
    }
    if (const Op* slice = isSliceGradient(graph, op) ? forwardOpOf(graph, op) : nullptr) {
      relate(op.outputs[0], slice->inputs[0]);
    }
    // A partial has no name to go by, but leads position by position to a gradient that has.
    if (op.def->elementwise || op.is("Reshape")) {
      for (const TensorId input : op.inputs) {
        const Op* producer = input == TensorId::None ? nullptr : graph.producerOf(input);
        if (producer != nullptr && producer->section == Section::Backward) {
          relate(input, forward[indexOf(op.outputs[0])]);
        }
      }
    }
  }
  return forward;
}

} // namespace graphspec::passes
