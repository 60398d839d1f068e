#include "engine/analysis/placement.hpp"

#include "engine/ir/op_context.hpp"

namespace graphspec {
namespace {

void verifyReach(const Graph& graph, const Op& op, size_t index) {
  const Tensor& input = graph[op.inputs[index]];
  if (input.remote != (index == 0 && (op.is("RemoteLoad") || op.is("RemoteStore")))) {
    failInternally("{} reads '{}', which is {}in remote memory", describe(op), input.name,
                   input.remote ? "" : "not ");
  }
  if (!input.remote && graph.ipuOf(input.id) != op.ipu()) {
    failInternally("{} is on IPU {}, but reads '{}' on IPU {}", describe(op), op.ipu(), input.name,
                   graph.ipuOf(input.id));
  }
}

void verifyRestore(const Graph& graph, const Op& restore) {
  const Op* stash = graph.producerOf(restore.inputs[0]);
  if (stash == nullptr || !stash->is("Stash")) {
    failInternally("{} has no Stash", describe(restore));
  }
  const int64_t inFlight = *restore.placement().stage - *stash->placement().stage + 1;
  if (stash->attributes.integer("size") < inFlight) {
    failInternally("{} has size {}, but {} batches are in flight before {}", describe(*stash),
                   stash->attributes.integer("size"), inFlight, describe(restore));
  }
}

} // namespace

int64_t rankOf(const Graph& graph, const Op& op) {
  if (graph.stages() == 0) {
    return op.placement().phase.value_or(0);
  }
  return op.section == Section::Update ? 2 * graph.stages()
                                       : 2 * op.placement().stage.value_or(0) + (op.is("IpuCopy") ? 1 : 0);
}

std::optional<int64_t> stageOf(const Graph& graph, TensorId id) {
  const Op* producer = graph.producerOf(id);
  if (producer == nullptr) {
    return graph[id].kind == TensorKind::Input ? graph[id].placement.stage : std::nullopt;
  }
  const int64_t delay = producer->is("IpuCopy") ? 1 : 0;
  return producer->def->updatesState
             ? std::nullopt
             : producer->placement().stage.transform([&](int64_t stage) { return stage + delay; });
}

void verifyLocality(const Graph& graph) {
  const Op* previous = nullptr;
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    if (std::max(op.ipu(), graph.ipuOf(op.outputs[0])) >= graph.device().ipus) {
      failInternally("{} uses an IPU that the device lacks", describe(op));
    }
    if (op.is("IpuCopy") && op.attributes.integer("from") != op.ipu()) {
      failInternally("{} is not on the IPU that it copies from", describe(op));
    }
    if (previous != nullptr && rankOf(graph, op) < rankOf(graph, *previous)) {
      failInternally("{} comes after {}, against the order of the phases or stages", describe(op),
                     describe(*previous));
    }
    for (size_t index = 0; index < op.inputs.size(); ++index) {
      if (op.hasInput(index)) {
        verifyReach(graph, op, index);
      }
    }
    previous = &op;
  }
}

void verifyPipeline(const Graph& graph) {
  if (graph.stages() == 0) {
    return;
  }
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    const std::optional<int64_t> stage = op.placement().stage;
    if (op.section == Section::Update ? stage.has_value()
                                      : stage.value_or(graph.stages()) >= graph.stages()) {
      failInternally("{} is not in a stage that it can run in", describe(op));
    }
    if (op.is("Restore")) {
      verifyRestore(graph, op);
      continue;
    }
    for (const TensorId input : op.inputs) {
      if (const auto made = input == TensorId::None ? std::nullopt : stageOf(graph, input);
          made && made != stage) {
        failInternally("{} reads '{}' of stage {}, where it belongs to another batch", describe(op),
                       graph[input].name, *made);
      }
    }
  }
}

} // namespace graphspec
