#include "engine/passes/context.hpp"
#include "extension.hpp"

namespace example {
namespace {

using namespace graphspec;

/// After this, `merge_duplicates` sees that a + b is b + a.
void sortOperands(passes::PassContext& context) {
  Graph& graph = context.graph;
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    if ((op.is("Add") || op.is("Mul")) && graph[op.inputs[1]].name < graph[op.inputs[0]].name) {
      context.gate.apply("sort_operands/swap", op,
                         [&] { graph.redefine(id, *op.def, {op.inputs[1], op.inputs[0]}, op.attributes); });
    }
  }
}

} // namespace

void addSortOperands(Registry& registry) {
  registry.addPass({.name = "sort_operands",
                    .help = "Put the operands of Add and Mul in order of name.",
                    .follows = "patterns",
                    .run = sortOperands,
                    .rules = {{"sort_operands/swap", "Swap two operands that are out of order."}},
                    .entersSubgraphs = true});
}

} // namespace example
