#include "engine/passes/placement/placement.hpp"

#include "engine/analysis/order.hpp"
#include "engine/analysis/placement.hpp"

namespace graphspec::passes {
namespace {

/// Gives each op without a placement that of its latest producer, or else of its earliest reader.
void inheritPlacements(Graph& graph, std::span<const OpId> list) {
  const std::vector<size_t> positions = positionsIn(graph, list);
  const auto isPlaced = [&](OpId id) { return id != OpId::None && graph[id].placement().ipu; };
  const auto time = [&](OpId id) { return std::pair(rankOf(graph, graph[id]), positions[indexOf(id)]); };
  for (const OpId id : list) {
    std::vector<OpId> producers;
    forEachPredecessor(graph, graph[id], [&](OpId producer) {
      if (!isPlaced(id) && isPlaced(producer)) {
        producers.push_back(producer);
      }
    });
    if (!producers.empty()) {
      graph.place(id, graph[std::ranges::max(producers, {}, time)].placement());
    }
  }
  for (size_t index = list.size(); index-- > 0;) {
    const Op& op = graph[list[index]];
    if (isPlaced(op.id)) {
      continue;
    }
    const std::vector<OpId> readers = readersOf(graph, op);
    Placement placement =
        readers.empty() ? Placement{.ipu = 0} : graph[std::ranges::min(readers, {}, time)].placement();
    placement.stage = graph.stages() > 0 ? placement.stage.value_or(0) : placement.stage;
    graph.place(op.id, placement);
  }
}

void sortByRank(Graph& graph, std::vector<OpId>& list) {
  const auto rank = [&](OpId id) { return rankOf(graph, graph[id]); };
  if (!std::ranges::is_sorted(list, {}, rank)) {
    std::ranges::stable_sort(list, {}, rank);
    graph.reorder(list);
  }
}

/// An update waits for the pipeline to drain, or for the last phase that it depends on.
void delayUpdate(Graph& graph, const Op& update) {
  Placement placement = update.placement();
  const auto waitFor = [&](OpId id) {
    placement.phase = std::max(placement.phase, graph[id].placement().phase);
  };
  forEachPredecessor(graph, update, waitFor);
  if (update.def->updatesState) {
    std::ranges::for_each(graph[update.inputs[0]].readers, waitFor);
  }
  placement.stage = graph.stages() > 0 ? std::nullopt : placement.stage;
  graph.place(update.id, placement);
}

void placeSources(Graph& graph, std::span<const OpId> list) {
  std::vector<bool> placed(graph.tensorIdLimit());
  for (const OpId id : list) {
    const Op& op = graph[id];
    // A weight is updated where it lives.
    if (op.def->updatesState && graph[op.inputs[0]].kind == TensorKind::Weight &&
        placed[indexOf(op.inputs[0])]) {
      Placement placement = op.placement();
      placement.ipu = graph.ipuOf(op.inputs[0]);
      graph.place(id, placement);
    }
    for (const TensorId input : op.inputs) {
      if (input != TensorId::None && graph[input].producer == OpId::None && !placed[indexOf(input)]) {
        placed[indexOf(input)] = true;
        graph.place(input, op.placement());
      }
    }
  }
  // The stage of a reader that was pruned may no longer exist.
  for (const TensorId id : graph.tensors()) {
    if (Placement placement = graph[id].placement; placement.stage && !placed[indexOf(id)]) {
      placement.stage.reset();
      graph.place(id, placement);
    }
  }
}

} // namespace

void settlePlacement(Graph& graph) {
  std::vector<OpId> list = graph.ops();
  inheritPlacements(graph, list);
  for (const OpId id : list) {
    if (graph[id].section == Section::Update && !graph[id].is("IpuCopy")) {
      delayUpdate(graph, graph[id]);
    }
  }
  sortByRank(graph, list);
  placeSources(graph, list);
  placeBodies(graph);
}

Placement mirrored(const PassContext& context, Placement forward) {
  forward.stage = forward.stage.transform([&](int64_t stage) { return 2 * context.turningPoint - stage; });
  forward.phase = forward.phase.transform([&](int64_t phase) { return 2 * context.turningPoint - phase; });
  return forward;
}

std::vector<bool> findFloatingOps(const Graph& graph) {
  std::vector<bool> floating(graph.opIdLimit());
  const auto floats = [&](TensorId id) {
    return id == TensorId::None || (graph[id].producer == OpId::None ? graph[id].kind != TensorKind::Input
                                                                     : floating[indexOf(graph[id].producer)]);
  };
  bool anyTied = false;
  for (const OpId id : graph.ops()) {
    floating[indexOf(id)] = std::ranges::all_of(graph[id].inputs, floats);
    anyTied = anyTied || !floating[indexOf(id)];
  }
  return anyTied ? floating : std::vector<bool>(floating.size());
}

std::vector<OpId> readersOf(const Graph& graph, const Op& op) {
  std::vector<OpId> readers;
  for (const TensorId output : op.outputs) {
    readers.append_range(graph[output].readers);
  }
  return readers;
}

std::vector<const Op*> readersInOrder(const Graph& graph, TensorId id, std::span<const size_t> positions) {
  std::vector<OpId> ids = graph[id].readers;
  std::ranges::sort(ids, {}, [&](OpId reader) { return std::pair(positions[indexOf(reader)], reader); });
  std::vector<const Op*> readers;
  for (const OpId reader : ids) {
    if (readers.empty() || readers.back()->id != reader) {
      readers.push_back(&graph[reader]);
    }
  }
  return readers;
}

void redirect(Graph& graph, const Op& reader, TensorId from, TensorId to) {
  for (size_t index = 0; index < reader.inputs.size(); ++index) {
    if (reader.inputs[index] == from) {
      graph.setInput(reader.id, index, to);
    }
  }
}

void requireMovable(const Graph& graph, TensorId id, const Op& reader) {
  if (graph[id].type.isDynamic()) {
    const Op* producer = graph.producerOf(id);
    fail("'{}' is dynamic, so it cannot move to another IPU or stage for {}; place that with {}",
         graph[id].name, describe(reader),
         producer != nullptr ? describe(*producer) : "the input's first reader");
  }
}

Builder moverOf(Graph& graph, TensorId tensor, const Placement& placement,
                std::span<const Op* const> readers) {
  const auto everyBatch =
      std::ranges::find_if(readers, [](const Op* op) { return op->section != Section::Update; });
  const Section section = everyBatch == readers.end() ? Section::Update : sectionBeside(**everyBatch);
  return {graph, graph[tensor].name, {.placement = placement}, section, readers.front()->id};
}

} // namespace graphspec::passes
