#include "engine/session/replicas.hpp"

#include "engine/ir/op_context.hpp"
#include "engine/session/collective.hpp"

#include <cmath>

namespace graphspec {
namespace {

/// The definition of one op that reaches across processes, with what its kernel needs.
struct SharedOpDef : OpDef {
  Collective* collective = nullptr;
  /// The batches of one update: all of them, and one process's.
  uint64_t batches = 0;
  uint64_t share = 0;
  const OpDef* local = nullptr;
  double momentum = 0;
};

const SharedOpDef& sharedDefOf(const KernelContext& call) {
  return static_cast<const SharedOpDef&>(*call.op().def);
}

/// The local kernel averages over replicas that take turns. It sees this process's as the first,
/// and leaves their part of the mean.
void reduceAcross(const KernelContext& call) {
  const SharedOpDef& def = sharedDefOf(call);
  const uint64_t turn = call.batch() % def.share;
  def.local->kernel({call, call.inputs(), call.outputs(), turn});
  if (turn + 1 < def.share) {
    return;
  }
  if (call.output().dtype() == DType::Double) {
    def.collective->sum(call.output().span<double>());
  } else {
    def.collective->sum(call.output().span<float>());
  }
}

/// Each batch scales a running statistic by the momentum and adds a term of its own. So after n
/// batches it is momentum^n of what it was, plus each term scaled once for each later batch.
void updateStatisticAcross(const KernelContext& call) {
  const SharedOpDef& def = sharedDefOf(call);
  const std::vector<double> old = call.input(0).toDoubles();
  std::vector<double> terms = call.input(1).toDoubles();
  const double decay = std::pow(def.momentum, def.batches - 1 - call.batch() % def.batches);
  std::ranges::transform(terms, old, terms.begin(),
                         [&](double next, double before) { return decay * (next - def.momentum * before); });
  def.collective->sum(std::span(terms));
  const double kept = call.batch() % def.share == 0 ? std::pow(def.momentum, def.batches) : 1;
  std::ranges::transform(terms, old, terms.begin(),
                         [&](double term, double before) { return kept * before + term; });
  call.output().assign(Array::of(call.output().shape(), terms));
}

double momentumBehind(const Graph& graph, const Op& update) {
  if (update.attributes.has("momentum")) {
    return update.attributes.real("momentum");
  }
  const Op* source = graph.producerOf(update.inputs[1]);
  if (source == nullptr || !source->attributes.has("momentum")) {
    fail("the running statistic '{}' cannot be shared between processes once its op is outlined",
         graph[update.inputs[0]].name);
  }
  return source->attributes.real("momentum");
}

TensorType withEntries(TensorType stream, int64_t count) {
  stream.shape[0] = count;
  return stream;
}

Stream stretchOf(const Array& entries, int64_t first, int64_t count) {
  return {.data = Array::borrow(withEntries(entries.type(), count), entries.at(first).data())};
}

} // namespace

void checkReplicas(const SessionConfig& config, const Collective& collective) {
  if (!config.training) {
    fail("only training can be shared between processes, but there are {}", collective.size());
  }
  if (config.options.replicas % collective.size() != 0) {
    fail("options.replicas is {}, which {} processes cannot share equally; make it a multiple of {}",
         config.options.replicas, collective.size(), collective.size());
  }
}

void joinReplicas(Graph& graph, const SessionConfig& config) {
  checkReplicas(config, *config.collective);
  for (const TensorId id : graph.anchors()) {
    if (graph[id].type.isDynamic() || graph[id].type.dtype == DType::String) {
      fail("anchor '{}' has no fixed size, so processes cannot share it", graph[id].name);
    }
  }
  const auto batches = static_cast<uint64_t>(config.options.accumulation * config.options.replicas);
  const uint64_t share = batches / static_cast<uint64_t>(config.collective->size());
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    if (!op.is("AllReduce") && !op.is("StatisticsUpdate")) {
      continue;
    }
    // Under another name, lowering gives it no kernel but this.
    const auto shared = std::make_shared<SharedOpDef>(*op.def, config.collective, batches, share, op.def);
    if (op.is("AllReduce")) {
      shared->name = "SharedAllReduce";
      shared->kernel = reduceAcross;
    } else {
      shared->name = "SharedStatisticsUpdate";
      shared->kernel = updateStatisticAcross;
      shared->momentum = momentumBehind(graph, op);
    }
    graph.keepAlive(shared);
    graph.redefine(id, *shared, op.inputs, op.attributes);
  }
}

void runShare(Program& program, const BatchRun& batches, Collective& collective) {
  const int64_t share = batches.batchesPerUpdate / collective.size();
  const int64_t offset = share * collective.rank();
  std::vector<Array> gathered;
  std::vector<Stream> anchors;
  for (const Stream& anchor : batches.anchors) {
    gathered.push_back(Array::allocate(withEntries(anchor.data.type(), batches.batchesPerUpdate)));
    anchors.push_back(stretchOf(gathered.back(), offset, share));
  }
  std::vector<Stream> inputs(batches.inputs.size());
  for (int64_t first = 0; first < batches.count; first += batches.batchesPerUpdate) {
    std::ranges::transform(batches.inputs, inputs.begin(),
                           [&](const Stream& input) { return stretchOf(input.data, first + offset, share); });
    program.runAll({.inputs = inputs,
                    .anchors = anchors,
                    .firstIndex = batches.firstIndex + static_cast<uint64_t>(first + offset),
                    .count = share,
                    .batchesPerUpdate = share});
    for (size_t index = 0; index < gathered.size(); ++index) {
      collective.gather({gathered[index].data(), gathered[index].bytes()});
      for (int64_t batch = 0; batch < batches.batchesPerUpdate; ++batch) {
        batches.anchors[index].at(first + batch).assign(gathered[index].at(batch));
      }
    }
  }
}

} // namespace graphspec
