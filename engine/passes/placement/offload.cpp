#include "engine/analysis/order.hpp"
#include "engine/ops/update.hpp"
#include "engine/passes/placement/placement.hpp"

namespace graphspec::passes {
namespace {

class Offloader {
public:
  explicit Offloader(PassContext& context)
      : graph_(context.graph), gate_(context.gate), positions_(positionsIn(graph_, graph_.ops())) {}

  /// Moves a weight or optimizer state off the chips. Its update works on a loaded copy.
  void offloadState(TensorId id) {
    const std::vector<const Op*> readers = readersInOrder(graph_, id, positions_);
    TensorId updated = TensorId::None;
    for (const Op* reader : readers) {
      for (const Overwrite& overwrite : reader->overwrites()) {
        updated = reader->inputs[overwrite.input] == id ? reader->outputs[overwrite.output] : updated;
      }
    }
    graph_.setRemote(id);
    loadForEachPhase(id, id, readers);
    if (updated != TensorId::None) {
      const std::vector<const Op*> later = readersInLaterPhases(updated);
      loadForEachPhase(updated, store(updated, id), later);
    }
  }

  void offloadActivation(TensorId id) {
    if (const std::vector<const Op*> later = readersInLaterPhases(id); !later.empty()) {
      gate_.apply("offload/activations", graph_[id], [&] {
        const TensorId slot =
            graph_.addBuffer(graph_.freshName(graph_[id].name + "/Remote"), graph_[id].type);
        graph_.setRemote(slot);
        loadForEachPhase(id, store(id, slot), later);
      });
    }
  }

private:
  [[nodiscard]] std::vector<const Op*> readersInLaterPhases(TensorId id) {
    // What this pass has added is in its producer's phase, so its position does not matter.
    positions_.resize(graph_.opIdLimit());
    std::vector<const Op*> readers = readersInOrder(graph_, id, positions_);
    std::erase_if(readers, [&](const Op* reader) {
      return reader->placement().phase == graph_.producerOf(id)->placement().phase;
    });
    return readers;
  }

  TensorId store(TensorId value, TensorId slot) {
    const Op& producer = *graph_.producerOf(value);
    const Placement placement{.ipu = graph_.ipuOf(value), .phase = producer.placement().phase};
    const std::string& origin = graph_[graph_[slot].kind == TensorKind::Buffer ? value : slot].name;
    const TensorId stored =
        Builder(graph_, origin, {.placement = placement}, sectionBeside(producer), graph_.next(producer.id))
            .add("RemoteStore", {slot, value});
    graph_.setRemote(stored);
    return stored;
  }

  void loadForEachPhase(TensorId id, TensorId remote, std::span<const Op* const> readers) {
    while (!readers.empty()) {
      const Placement placement = readers.front()->placement();
      const auto inPhase = std::span(readers.begin(), std::ranges::find_if(readers, [&](const Op* reader) {
                                       return reader->placement().phase != placement.phase;
                                     }));
      const TensorId loaded =
          moverOf(graph_, id, placement, inPhase)
              .addAs(fmt::format("LoadInPhase{}", placement.phase.value_or(0)), "RemoteLoad", {remote});
      for (const Op* reader : inPhase) {
        redirect(graph_, *reader, id, loaded);
      }
      readers = readers.subspan(inPhase.size());
    }
  }

  Graph& graph_;
  Gate& gate_;
  std::vector<size_t> positions_;
};

} // namespace

void offloadTensors(PassContext& context) {
  const std::vector<std::string>& kinds = context.options().offload;
  if (kinds.empty()) {
    return;
  }
  Graph& graph = context.graph;
  Offloader offloader(context);
  for (const TensorId id : graph.tensors()) {
    const Tensor& tensor = graph[id];
    if (tensor.type.isDynamic()) {
      if (const Op* producer = graph.producerOf(id)) {
        context.gate.refuse(*producer, "{} is not offloaded: its size is not known", tensor.name);
      }
      continue;
    }
    // What was folded from weights is as large as they were.
    const bool isWeight =
        tensor.kind == TensorKind::Weight ||
        (tensor.kind == TensorKind::Constant && !context.isTraining() && !tensor.computedBy.empty() &&
         isFloat(tensor.type.dtype) && tensor.type.rank() > 0);
    // A count of skipped updates is one number, which is not worth a transfer.
    const bool isState =
        tensor.kind == TensorKind::OptimizerState && !tensor.name.ends_with(ops::skippedUpdatesSuffix);
    if ((isWeight || isState) && std::ranges::contains(kinds, isWeight ? "weights" : "optimizer_state")) {
      context.gate.apply(isWeight ? "offload/weights" : "offload/optimizer_state", tensor,
                         [&] { offloader.offloadState(id); });
    } else if (tensor.kind == TensorKind::Activation && !graph.producerOf(id)->def->updatesState &&
               std::ranges::contains(kinds, "activations")) {
      offloader.offloadActivation(id);
    }
  }
}

} // namespace graphspec::passes
