#include "engine/passes/roots.hpp"

#include "engine/ir/reverse_sweep.hpp"
#include "engine/passes/passes.hpp"
#include "engine/support/suggest.hpp"

namespace graphspec::passes {
namespace {

[[noreturn]] void refuseUnknown(const Graph& graph, std::string_view role, const std::string& name) {
  std::vector<std::string_view> known;
  for (const TensorId id : graph.tensors()) {
    known.emplace_back(graph[id].name);
  }
  fail("{} '{}' is not a tensor of the model{}", role, name, suggestion(name, known));
}

/// Names the loop, or else the first op or input, that makes a tensor dynamic.
[[noreturn]] void refuseDynamicLoss(const Graph& graph, TensorId loss) {
  const auto dynamic = [&](TensorId id) { return id != TensorId::None && graph[id].type.isDynamic(); };
  TensorId at = loss;
  const Op* op = graph.producerOf(at);
  while (op != nullptr && !op->attributes.has("body") && std::ranges::any_of(op->inputs, dynamic)) {
    at = *std::ranges::find_if(op->inputs, dynamic);
    op = graph.producerOf(at);
  }
  fail("loss '{}' depends on a sequence or on a shape that only the data decides, and those cannot be "
       "trained through; it comes from {}{}",
       graph[loss].name, op != nullptr ? describe(*op) : fmt::format("input '{}'", graph[at].name),
       op != nullptr && op->attributes.has("body") ? ", and " + adviceForNoGradient(*op) : "");
}

void pinLoss(Graph& graph, const std::string& name) {
  const TensorId loss = graph.findTensor(name);
  if (loss == TensorId::None) {
    refuseUnknown(graph, "loss", name);
  }
  if (graph[loss].type.isDynamic()) {
    refuseDynamicLoss(graph, loss);
  }
  if (graph[loss].type.elements() != 1) {
    fail("loss '{}' must be a scalar, but is {}", name, toString(graph[loss].type));
  }
  graph.setPinned(loss, true);
}

} // namespace

TensorId differentiatedTensor(const Graph& graph, const std::string& name) {
  return name.ends_with(gradientSuffix)
             ? graph.findTensor(name.substr(0, name.size() - gradientSuffix.size()))
             : TensorId::None;
}

void markRoots(PassContext& context) {
  Graph& graph = context.graph;
  graph.setDevice(context.settings.device);
  if (context.isTraining()) {
    pinLoss(graph, context.settings.training->loss);
  }
  for (const std::string& name : context.settings.anchors) {
    if (const TensorId tensor = graph.findTensor(name); tensor != TensorId::None) {
      graph.anchor(tensor);
      continue;
    }
    const TensorId primal = differentiatedTensor(graph, name);
    if (primal == TensorId::None) {
      refuseUnknown(graph, "anchor", name);
    }
    if (!context.isTraining()) {
      fail("anchor '{}' is a gradient, but the model is compiled for inference", name);
    }
    graph.setPinned(primal, true);
  }
}

bool isDead(const Graph& graph, const Op& op) {
  return !op.def->updatesState &&
         std::ranges::all_of(op.outputs, [&](TensorId output) { return graph[output].isUnused(); });
}

void prune(Graph& graph) {
  const std::vector<OpId> list = graph.ops();
  for (size_t index = list.size(); index-- > 0;) {
    const Op& op = graph[list[index]];
    if (isDead(graph, op)) {
      graph.eraseOp(op.id);
    }
  }
  for (const TensorId id : graph.tensors(TensorKind::Constant)) {
    if (graph[id].isUnused() && !graph[id].decidesShape) {
      graph.eraseTensor(id);
    }
  }
}

} // namespace graphspec::passes
