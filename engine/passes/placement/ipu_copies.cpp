#include "engine/analysis/order.hpp"
#include "engine/passes/placement/placement.hpp"
#include "engine/passes/placement/weight_views.hpp"

namespace graphspec::passes {
namespace {

using Readers = std::vector<const Op*>;

class CopyInserter {
public:
  explicit CopyInserter(PassContext& context)
      : context_(context), graph_(context.graph), positions_(positionsIn(graph_, graph_.ops())) {}

  void run() {
    for (const TensorId id : graph_.tensors()) {
      const int64_t home = graph_.ipuOf(id);
      Readers away = readersInOrder(graph_, id, positions_);
      std::erase_if(away, [&](const Op* reader) { return reader->ipu() == home; });
      if (!away.empty()) {
        requireMovable(graph_, id, *away.front());
      }
      // Updates wait for the pipeline to drain, so their copies go straight there.
      const auto waiting = std::ranges::find_if(away, [&](const Op* reader) {
        return graph_.stages() == 0 || graph_[id].kind == TensorKind::Constant || !reader->placement().stage;
      });
      copyStageByStage(id, {away.begin(), waiting});
      std::map<int64_t, Readers> byIpu;
      std::for_each(waiting, away.end(), [&](const Op* reader) { byIpu[reader->ipu()].push_back(reader); });
      for (const auto& [ipu, readers] : byIpu) {
        const TensorId local =
            graph_[id].kind == TensorKind::Constant ? cloneConstant(id, ipu) : copyDirectly(id, ipu, readers);
        for (const Op* reader : readers) {
          redirect(graph_, *reader, id, local);
        }
      }
    }
  }

private:
  TensorId cloneConstant(TensorId id, int64_t ipu) {
    return graph_.addValue(graph_.freshName(fmt::format("{}/OnIpu{}", graph_[id].name, ipu)),
                           TensorKind::Constant, graph_[id].value);
  }

  static TensorId copy(Builder builder, TensorId source, int64_t to) {
    return builder.addAs(fmt::format("ToIpu{}", to), "IpuCopy", {source},
                         {{"from", builder.graph().ipuOf(source)}, {"to", to}});
  }

  TensorId copyDirectly(TensorId id, int64_t ipu, const Readers& readers) {
    const Op* producer = graph_.producerOf(id);
    Placement placement =
        (producer != nullptr && graph_.stages() == 0 ? producer : readers.front())->placement();
    placement.ipu = graph_.ipuOf(id);
    return copy(moverOf(graph_, id, placement, readers), id, ipu);
  }

  /// Each IPU's readers get the first copy that reaches it, which the pipeline stashes if need be.
  void copyStageByStage(TensorId id, std::span<const Op* const> readers) {
    std::map<int64_t, TensorId> arrived;
    TensorId moving = id;
    int64_t stage =
        readers.empty()
            ? 0
            : *(graph_[id].producer == OpId::None ? graph_[id].placement : graph_.producerOf(id)->placement())
                   .stage;
    for (; !readers.empty(); readers = readers.subspan(1)) {
      for (; !arrived.contains(readers.front()->ipu()); ++stage) {
        const int64_t to = context_.stageIpus[stage + 1];
        moving = copy(moverOf(graph_, id, {.ipu = context_.stageIpus[stage], .stage = stage}, readers),
                      moving, to);
        arrived.emplace(to, moving);
      }
      redirect(graph_, *readers.front(), id, arrived[readers.front()->ipu()]);
    }
  }

  PassContext& context_;
  Graph& graph_;
  std::vector<size_t> positions_;
};

} // namespace

void insertIpuCopies(PassContext& context) {
  Graph& graph = context.graph;
  if (graph.stages() > 0 || std::ranges::contains(context.options().offload, "weights")) {
    localiseWeightViews(graph);
    prune(graph);
    settlePlacement(graph);
  }
  if (context.isPlaced) {
    CopyInserter(context).run();
  }
}

} // namespace graphspec::passes
