#include "engine/ir/subgraph.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/op_notes.hpp"
#include "runner/spec/bound.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// No graph with more ops fits in memory.
constexpr int64_t maxOpCount = 1'000'000'000;

struct Count {
  Selector selector;
  Bound bound;
  Span span;
};

/// So that `Relu = 0` cannot pass merely because the op went in place, a bound of 0 also counts
/// the in-place forms that the table does not name.
std::vector<OpId> opsCounted(const Count& count, const std::vector<Count>& table, const Graph& graph) {
  if (!count.bound.isZero()) {
    return count.selector.select(graph);
  }
  // A bound on particular ops is lifted only by an entry that counts those very ops.
  const bool isParticular = count.selector.text().find_first_of("@[") != std::string::npos;
  const auto counts = [&](const Op& op) {
    return count.selector.matches(graph, op) ||
           (op.inPlace && count.selector.matchesPlainForm(graph, op) &&
            std::ranges::none_of(table, [&](const Count& other) {
              return other.selector.namesType(op.typeName()) &&
                     (!isParticular || other.selector.matches(graph, op));
            }));
  };
  std::vector<OpId> ops = graph.ops();
  std::erase_if(ops, [&](OpId id) { return !counts(graph[id]); });
  return ops;
}

std::vector<Note> notesOnCount(const Count& count, const std::vector<Count>& table, const Graph& graph) {
  const std::vector<OpId> ops = opsCounted(count, table, graph);
  std::vector<Note> notes = notesOn(graph, ops);
  if (!count.bound.isZero()) {
    notes.append_range(notesOnNearMisses(graph, count.selector) | std::views::as_rvalue);
  } else if (ops.size() > count.selector.select(graph).size()) {
    notes.push_back({"note", "a bound of 0 also counts in-place forms, unless the same table names them"});
  }
  return notes;
}

void checkCounts(const std::vector<Count>& table, const Inspection& inspection) {
  const std::vector<const Graph*> graphs = withSubgraphs(inspection.graph);
  for (const Count& count : table) {
    int64_t found = 0;
    for (const Graph* graph : graphs) {
      found += std::ssize(opsCounted(count, table, *graph));
    }
    if (count.bound.admits(found)) {
      continue;
    }
    std::vector<Note> notes;
    for (const Graph* graph : graphs) {
      notes.append_range(notesOnCount(count, table, *graph) | std::views::as_rvalue);
    }
    inspection.refute(count.span,
                      fmt::format("expected {} {} matching {}, found {}", count.bound.text(),
                                  count.bound.text() == "1" ? "op" : "ops", count.selector.text(), found),
                      std::move(notes));
  }
}

FailureCondition makeCountCondition(const Count& count, const Case& testCase) {
  const Bound& bound = count.bound;
  FailureCondition condition{.span = count.span,
                             .constantReason =
                                 explainIfAlwaysTrue(bound, "the number of ops that match this selector",
                                                     count.selector.getMaxMatchCount().value_or(maxOpCount))};
  // A count that can never hold needs no error, unless an xfail turns its failure into a pass.
  if (bound.admits(0) || testCase.xfail) {
    condition.requirements = count.selector.getRequirements();
    condition.requirements.add({Capability::Ops});
  }
  if (testCase.xfail && bound.acceptsNothing()) {
    condition.constantReason =
        fmt::format("no count satisfies the bound \"{}\", so every program meets the xfail; give the count "
                    "that a correct program has",
                    bound.text());
  }
  return condition;
}

} // namespace

void readOps(const Entry& entry, Block& block) {
  std::vector<Count> table;
  for (const Entry& count : entriesOf(entry)) {
    const Bound bound(count.value);
    table.push_back({.selector = Selector(count.key, count.keySpan, block.source(), bound.admits(0)),
                     .bound = bound,
                     .span = count.span()});
    block.addFailureCondition(makeCountCondition(table.back(), block.testCase));
  }
  if (!table.empty()) {
    block.add(entry.span(), Needs::Graph, std::bind_front(checkCounts, std::move(table)));
  }
}

} // namespace graphspec::runner
