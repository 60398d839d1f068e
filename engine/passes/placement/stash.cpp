#include "engine/analysis/order.hpp"
#include "engine/analysis/placement.hpp"
#include "engine/passes/placement/placement.hpp"

namespace graphspec::passes {
namespace {

void requireEnoughBatches(const PassContext& context, int64_t stages, bool updatesWeights) {
  const int64_t accumulation = context.options().accumulation;
  const int64_t batches = context.settings.batchesPerStep * accumulation;
  if (updatesWeights && accumulation < stages) {
    fail("a pipeline of {0} stages needs {0} batches between weight updates, but accumulation is {1}; set "
         "accumulation to at least {0}",
         stages, accumulation);
  }
  if (batches < stages) {
    fail("a pipeline of {0} stages needs {0} batches to fill, but a step has {1}; raise batches_per_step "
         "times accumulation to at least {0}",
         stages, batches);
  }
}

/// Carries a tensor from stage `made` to the later stages of its IPU that read it.
void stashForLaterStages(Graph& graph, TensorId id, int64_t made, const std::vector<const Op*>& readers) {
  const auto stageOfOp = [](const Op* op) { return *op->placement().stage; };
  const std::span<const Op* const> prompt(readers.begin(),
                                          std::ranges::upper_bound(readers, made, {}, stageOfOp));
  // A copy reads at the end of the cycle, when the tensor would hold an older batch.
  bool mayOverwrite = !graph[id].anchored &&
                      std::ranges::none_of(prompt, [](const Op* reader) { return reader->is("IpuCopy"); });
  const Op* producer = graph.producerOf(id);
  const Section section =
      producer != nullptr && producer->section != Section::Forward ? Section::Backward : Section::Forward;

  for (auto rest = std::span(readers).subspan(prompt.size()); !rest.empty();) {
    const int64_t stage = stageOfOp(rest.front());
    const std::span<const Op* const> late(rest.begin(), std::ranges::upper_bound(rest, stage, {}, stageOfOp));
    requireMovable(graph, id, *late.front());
    TensorType ring = graph[id].type;
    ring.shape.insert(ring.shape.begin(), stage - made + 1);
    const TensorId stash =
        Builder(graph, graph[id].name, {.placement = {.ipu = graph.ipuOf(id), .stage = made}}, section,
                readers.front()->id)
            .add("Stash", {graph.addBuffer(graph.freshName(graph[id].name + "/Ring"), ring), id},
                 {{"size", ring.shape[0]}});
    for (const Op* reader : prompt) {
      graph.addConstraint(graph[stash].producer, reader->id);
    }

    const TensorId restored = moverOf(graph, id, late.front()->placement(), late)
                                  .add("Restore", {stash, mayOverwrite ? id : TensorId::None});
    if (std::exchange(mayOverwrite, false)) {
      graph.setInPlace(graph[restored].producer, 1);
    }
    for (const Op* reader : late) {
      redirect(graph, *reader, id, restored);
    }
    rest = rest.subspan(late.size());
  }
}

} // namespace

void buildPipeline(PassContext& context) {
  Graph& graph = context.graph;
  if (graph.stages() == 0) {
    return;
  }
  const std::vector<OpId> list = graph.ops();
  // The last backward stages are empty if no gradient needs them.
  int64_t stages = 1;
  bool updatesWeights = false;
  for (const OpId id : list) {
    stages = std::max(stages, graph[id].placement().stage.value_or(0) + 1);
    updatesWeights = updatesWeights || graph[id].section == Section::Update;
  }
  requireEnoughBatches(context, updatesWeights ? std::max<int64_t>(stages, 2) : stages, updatesWeights);
  graph.setStages(stages);

  const std::vector<size_t> positions = positionsIn(graph, list);
  for (const TensorId id : graph.tensors()) {
    if (const std::optional<int64_t> made = stageOf(graph, id)) {
      stashForLaterStages(graph, id, *made, readersInOrder(graph, id, positions));
    }
  }
}

} // namespace graphspec::passes
