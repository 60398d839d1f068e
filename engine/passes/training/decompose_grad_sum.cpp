#include "engine/analysis/order.hpp"
#include "engine/ir/builder.hpp"
#include "engine/ops/define.hpp"
#include "engine/passes/passes.hpp"

namespace graphspec::passes {
namespace {

/// Replaces the Sum with zeros and a chain of Adds, each just behind the op that makes its partial.
void decompose(Graph& graph, const Op& sum, std::vector<size_t>& positions) {
  // A partial that no op makes is added last, where the Sum stood.
  const auto makerOf = [&](TensorId partial) {
    return graph[partial].producer == OpId::None ? sum.id : graph[partial].producer;
  };
  std::vector<TensorId> partials = sum.inputs;
  std::ranges::stable_sort(partials, {},
                           [&](TensorId partial) { return positions[indexOf(makerOf(partial))]; });

  const TensorType& type = graph[sum.outputs[0]].type;
  // A running sum in float16 or bfloat16 would stop growing once the partials are below its rounding error.
  const DType totalType = ops::computeType(type.dtype);
  TensorId total = TensorId::None;
  for (size_t added = 0; const TensorId partial : partials) {
    const OpId maker = makerOf(partial);
    const size_t position = positions[indexOf(maker)];
    // Partials can share a position, as an op's outputs do; the chain must still run forwards.
    const bool followsChain =
        total != TensorId::None && positions[indexOf(graph[total].producer)] == position;
    const OpId before = maker == sum.id ? sum.id : graph.next(followsChain ? graph[total].producer : maker);
    Annotations annotations = sum.annotations;
    annotations.placement = graph[maker].placement();
    Builder builder(graph, sum.name, std::move(annotations), Section::Backward, before);
    if (total == TensorId::None) {
      total =
          builder.add("Init", {}, {{"shape", type.shape}, {"dtype", int64_t{std::to_underlying(totalType)}}});
    }
    total = builder.add("Add", {total, builder.cast(partial, totalType)});
    if (++added == partials.size()) {
      total = builder.cast(total, type.dtype);
    }
    positions.resize(graph.opIdLimit(), position);
  }
  graph.replaceOp(sum.id, total);
}

} // namespace

void decomposeGradientSums(PassContext& context) {
  Graph& graph = context.graph;
  const std::vector<OpId> list = graph.ops();
  std::vector<size_t> positions = positionsIn(graph, list);
  // Readers come first, so that a Sum which feeds another is still there to be placed behind.
  for (size_t index = list.size(); index-- > 0;) {
    const Op& op = graph[list[index]];
    if (!op.is("Sum") || op.section != Section::Backward) {
      continue;
    }
    if (op.inputs.size() > 2) {
      context.gate.apply("decompose_grad_sum/chain", op, [&] { decompose(graph, op, positions); });
    } else if (context.options().decomposeGradSum) {
      context.gate.refuse(op, "{} stays whole: it adds no more than two partial gradients", op.name);
    }
  }
}

} // namespace graphspec::passes
