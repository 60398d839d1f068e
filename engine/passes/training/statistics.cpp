#include "engine/passes/training/statistics.hpp"

#include "engine/ir/builder.hpp"
#include "engine/passes/copy_ops.hpp"

#include <map>

namespace graphspec::passes {
namespace {

/// An op that computes the next value of a running statistic.
struct StatisticWriter {
  const Op* op;
  Overwrite operands;
};

/// Returns `weight` and its copies.
std::vector<TensorId> collectCopies(const Graph& graph, TensorId weight) {
  std::vector copies{weight};
  for (size_t index = 0; index < copies.size(); ++index) {
    for (const OpId reader : graph[copies[index]].readers) {
      if (isCopyOp(graph, graph[reader])) {
        copies.push_back(graph[reader].outputs[0]);
      }
    }
  }
  return copies;
}

/// Another stage works on another batch, and a later phase runs after the update.
void checkStatisticReaders(const Graph& graph, TensorId statistic, const Op& writer) {
  for (const TensorId copy : collectCopies(graph, statistic)) {
    for (const OpId reader : graph[copy].readers) {
      const Placement& placement = graph[reader].placement();
      if ((graph.stages() > 0 && placement.stage != writer.placement().stage) ||
          placement.phase > writer.placement().phase) {
        fail("{} updates the running statistic '{}', so {} cannot read it in another stage or a later phase",
             describe(writer), graph[statistic].name, describe(graph[reader]));
      }
    }
  }
}

/// Makes `writer` read the result of `previous`, which it then follows.
void chainWriters(Graph& graph, const StatisticWriter& previous, const StatisticWriter& writer) {
  const Op& op = *writer.op;
  const TensorType type = graph[op.inputs[writer.operands.input]].type;
  if (previous.op == &op) {
    fail("{} reads one running statistic at both input {} and input {}", describe(op),
         previous.operands.input, writer.operands.input);
  }
  if (previous.op->placement().phase > op.placement().phase) {
    fail("{} updates a running statistic after {}, so it cannot run in an earlier phase", describe(op),
         describe(*previous.op));
  }
  Builder builder(graph, op);
  const TensorId value = builder.reshape(previous.op->outputs[previous.operands.output], type.shape);
  graph.setInput(op.id, writer.operands.input, builder.cast(value, type.dtype));
}

void addStatisticUpdate(Graph& graph, TensorId statistic, std::span<const StatisticWriter> writers) {
  const Op& last = *writers.back().op;
  checkStatisticReaders(graph, statistic, last);
  double momentum = 1;
  for (size_t index = 0; index < writers.size(); ++index) {
    const Attributes& attributes = writers[index].op->attributes;
    momentum *= attributes.has("momentum") ? attributes.real("momentum") : 1;
    if (index > 0) {
      chainWriters(graph, writers[index - 1], writers[index]);
    }
  }
  const TensorType type = graph[statistic].type;
  const TensorId result = last.outputs[writers.back().operands.output];
  Builder builder(graph, graph[statistic].name, last.annotations, Section::Forward, graph.next(last.id));
  const TensorId value = builder.cast(builder.reshape(result, type.shape), type.dtype);
  const bool isDirect = writers.size() == 1 && value == result;
  builder.add("StatisticsUpdate", {statistic, value},
              isDirect ? Attributes() : Attributes{{"momentum", momentum}});
}

} // namespace

bool isRunningStatistic(const Graph& graph, TensorId weight) {
  return std::ranges::any_of(collectCopies(graph, weight), [&](TensorId copy) {
    return std::ranges::any_of(graph[copy].readers, [&](OpId reader) {
      const Op& op = graph[reader];
      return std::ranges::any_of(
          op.def->statistics, [&](const Overwrite& statistic) { return op.inputs[statistic.input] == copy; });
    });
  });
}

void addStatisticsUpdates(Graph& graph) {
  // Placement may have reordered the list. Ids are in the model's order.
  std::vector<OpId> ids = graph.ops();
  std::ranges::sort(ids);
  std::vector<TensorId> statistics;
  std::map<TensorId, std::vector<StatisticWriter>> writers;
  for (const OpId id : ids) {
    const Op& op = graph[id];
    for (const Overwrite operands : op.def->statistics) {
      const TensorId source = findCopySource(graph, op.inputs[operands.input]);
      if (operands.output >= op.outputs.size() || graph[source].kind != TensorKind::Weight) {
        continue;
      }
      if (!writers.contains(source)) {
        statistics.push_back(source);
      }
      writers[source].push_back({.op = &op, .operands = operands});
    }
  }
  for (const TensorId statistic : statistics) {
    addStatisticUpdate(graph, statistic, writers[statistic]);
  }
}

} // namespace graphspec::passes
