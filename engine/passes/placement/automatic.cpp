#include "engine/passes/placement/automatic.hpp"

#include "engine/passes/placement/balanced_cut.hpp"
#include "engine/passes/placement/placement.hpp"

#include <numeric>

namespace graphspec::passes {
namespace {

/// How many tensors of a weight's size stay on its IPU: itself, and its optimizer's state.
int64_t copiesOfEachWeight(const PassContext& context) {
  if (!context.isTraining()) {
    return 1;
  }
  const Optimizer& optimizer = context.settings.training->optimizer;
  const int64_t moments = optimizer.type != "sgd" ? 2 : optimizer.momentum.value_or(0) != 0 ? 1 : 0;
  return 1 + moments + (context.options().accumulation > 1 ? 1 : 0);
}

/// The bytes of the weights and constants that `op` is the first to need, through floating ops too.
int64_t claimParameters(const Graph& graph, const Op& op, const std::vector<bool>& floating,
                        std::vector<bool>& claimed, int64_t weightCopies) {
  int64_t bytes = 0;
  for (std::vector pending = op.inputs; !pending.empty();) {
    const TensorId id = pending.back();
    pending.pop_back();
    if (id == TensorId::None || claimed[indexOf(id)]) {
      continue;
    }
    claimed[indexOf(id)] = true;
    const Tensor& tensor = graph[id];
    bytes += tensor.type.bytes() * (tensor.kind == TensorKind::Weight     ? weightCopies
                                    : tensor.kind == TensorKind::Constant ? 1
                                                                          : 0);
    if (const Op* producer = graph.producerOf(id); producer != nullptr && floating[indexOf(producer->id)]) {
      pending.append_range(producer->inputs);
    }
  }
  return bytes;
}

/// For each position in `row`, the total `weight` of the tensors that are used both before it and from it on.
std::vector<int64_t> totalAcross(const Graph& graph, std::span<const OpId> row,
                                 int64_t (*weight)(const TensorType&)) {
  std::vector<int64_t> change(row.size() + 1);
  std::vector<std::optional<size_t>> lastUse(graph.tensorIdLimit());
  for (size_t position = 0; position < row.size(); ++position) {
    for (const auto* tensors : {&graph[row[position]].inputs, &graph[row[position]].outputs}) {
      for (const TensorId id : *tensors) {
        if (const auto previous =
                id == TensorId::None ? std::nullopt : std::exchange(lastUse[indexOf(id)], position)) {
          change[*previous + 1] += weight(graph[id].type);
          change[position + 1] -= weight(graph[id].type);
        }
      }
    }
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return change;
}

} // namespace

void cutGraph(const PassContext& context, Balance balance, int64_t parts,
              std::optional<int64_t> Placement::* field) {
  Graph& graph = context.graph;
  const std::vector<bool> floating = findFloatingOps(graph);
  std::vector<OpId> row = graph.ops();
  // A pipeline turns round at the loss, so that is in the last part, with all that follows it.
  const OpId loss = context.isTraining() && context.options().pipeline
                        ? graph[graph.findTensor(context.settings.training->loss)].producer
                        : OpId::None;
  std::erase_if(row, [&](OpId id) { return floating[indexOf(id)] && id != loss; });
  const auto lastCut = static_cast<size_t>(std::ranges::find(row, loss) - row.begin());

  // Training keeps the results of about half the ops for the backward pass. Otherwise they die
  // early, and only decide between cuts that the weights leave equal.
  const int64_t keptOneIn = balance == Balance::Memory && context.isTraining() ? 2 : 1024;
  const int64_t weightCopies = balance == Balance::Memory ? copiesOfEachWeight(context) : 1;
  std::vector<bool> claimed(graph.tensorIdLimit());
  const auto bytes =
      totalAcross(graph, row, [](const TensorType& type) { return type.isDynamic() ? 0 : type.bytes(); });
  const auto dynamic =
      totalAcross(graph, row, [](const TensorType& type) { return int64_t{type.isDynamic()}; });
  // A dynamic tensor cannot be copied, so the ops that it spans are one item.
  std::vector<int64_t> loads;
  std::vector<int64_t> prices;
  std::vector<size_t> items;
  for (size_t position = 0; position < row.size(); ++position) {
    if (dynamic[position] == 0 && position <= lastCut) {
      loads.push_back(0);
      prices.push_back(bytes[position]);
    }
    items.push_back(loads.size() - 1);
    const Op& op = graph[row[position]];
    int64_t& load = loads.back();
    load += claimParameters(graph, op, floating, claimed, weightCopies) * keptOneIn;
    for (const TensorId output : op.outputs) {
      load += op.def->isView() ? 0 : graph[output].type.bytes();
    }
  }
  const std::vector<int64_t> runs = cutBalanced(loads, prices, parts);
  for (size_t position = 0; position < row.size(); ++position) {
    Placement placement = graph[row[position]].placement();
    placement.*field = runs[items[position]];
    graph.place(row[position], placement);
  }
}

} // namespace graphspec::passes
