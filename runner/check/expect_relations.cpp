#include "engine/analysis/order.hpp"
#include "engine/ir/subgraph.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/op_notes.hpp"

namespace graphspec::runner {
namespace {

/// `[A, B]`, or `[A, B, N]`.
struct Pair {
  Selector first;
  Selector second;
  std::optional<size_t> input;
  Span span;
};

/// A relation gets neither list empty.
struct Sides {
  const Pair& pair;
  std::vector<OpId> firsts;
  std::vector<OpId> seconds;
};

using Relation = void (*)(const Sides&, const Inspection&);

void checkBefore(const Sides& sides, const Inspection& inspection) {
  const Graph& graph = inspection.graph;
  std::vector<size_t> steps(graph.opIdLimit());
  for (size_t step = 0; const OpId id : executionOrder(graph)) {
    steps[indexOf(id)] = step++;
  }
  const auto stepOf = [&](OpId id) { return steps[indexOf(id)]; };
  const OpId latest = std::ranges::max(sides.firsts, {}, stepOf);
  const OpId earliest = std::ranges::min(sides.seconds, {}, stepOf);
  if (stepOf(latest) >= stepOf(earliest)) {
    inspection.refute(
        sides.pair.span,
        fmt::format("expected every {} before every {}, found '{}' at step {} and '{}' at step {}",
                    sides.pair.first.text(), sides.pair.second.text(), graph[latest].name, stepOf(latest),
                    graph[earliest].name, stepOf(earliest)),
        notesOn(graph, std::vector{latest, earliest}));
  }
}

/// Every second op must have a first one among `linked(op)`.
void checkLinks(const Sides& sides, const Inspection& inspection, std::string_view link,
                const std::function<std::vector<OpId>(const Op&)>& linked) {
  const Graph& graph = inspection.graph;
  for (const OpId second : sides.seconds) {
    const std::vector<OpId> others = linked(graph[second]);
    if (std::ranges::none_of(others, [&](OpId id) { return sides.pair.first.matches(graph, graph[id]); })) {
      std::vector<Note> notes = notesOn(graph, others, "from");
      notes.insert(notes.begin(), noteOn(graph, second));
      inspection.refute(sides.pair.span,
                        fmt::format("expected every {} to {} {}, but '{}' does not", sides.pair.second.text(),
                                    link, sides.pair.first.text(), graph[second].name),
                        std::move(notes));
      return;
    }
  }
}

void checkFeeds(const Sides& sides, const Inspection& inspection) {
  const std::optional<size_t> input = sides.pair.input;
  checkLinks(sides, inspection, input ? fmt::format("read its input {} from", *input) : "read an output of",
             [&](const Op& op) {
               std::vector<OpId> producers;
               for (size_t index = 0; index < op.inputs.size(); ++index) {
                 const bool counts = op.hasInput(index) && input.value_or(index) == index;
                 if (const Op* producer = counts ? inspection.graph.producerOf(op.inputs[index]) : nullptr) {
                   producers.push_back(producer->id);
                 }
               }
               return producers;
             });
}

void checkConstraints(const Sides& sides, const Inspection& inspection) {
  checkLinks(sides, inspection, "have an ordering constraint from", [](const Op& op) { return op.after; });
}

bool isWithin(const Graph& outermost, const Selector& selector) {
  return std::ranges::any_of(withSubgraphs(outermost),
                             [&](const Graph* graph) { return !selector.select(*graph).empty(); });
}

bool holds(const Op& op, const Selector& selector) {
  return std::ranges::any_of(subgraphsOf(op),
                             [&](const auto& named) { return isWithin(*named.second, selector); });
}

/// What is in a subgraph runs at the step of the op that holds it. A subgraph with both sides orders them
/// itself.
void addHolders(Sides& sides, const Graph& graph) {
  for (const OpId id : graph.ops()) {
    if (holds(graph[id], sides.pair.second)) {
      sides.seconds.push_back(id);
    } else if (holds(graph[id], sides.pair.first)) {
      sides.firsts.push_back(id);
    }
  }
}

void refuteAbsent(const Selector& side, const Inspection& inspection) {
  inspection.refute(side.span(), fmt::format("expected some op matching {}, found none", side.text()),
                    notesOnNearMisses(inspection.graph, side));
}

/// A relation is judged in each graph that has ops of its second side.
void checkPair(const Pair& pair, Relation relation, const Inspection& outer) {
  if (!isWithin(outer.graph, pair.second)) {
    if (!isWithin(outer.graph, pair.first)) {
      refuteAbsent(pair.first, outer);
    }
    refuteAbsent(pair.second, outer);
    return;
  }
  for (const Graph* graph : withSubgraphs(outer.graph)) {
    Sides sides{.pair = pair, .firsts = pair.first.select(*graph), .seconds = pair.second.select(*graph)};
    const bool hasSeconds = !sides.seconds.empty();
    if (relation == checkBefore && graph->mayHaveSubgraphs()) {
      addHolders(sides, *graph);
    }
    if (!sides.firsts.empty() && !sides.seconds.empty()) {
      relation(sides, outer.within(*graph));
    } else if (hasSeconds) {
      refuteAbsent(pair.first, outer.within(*graph));
    }
  }
}

void readPairs(const Entry& entry, Block& block, Relation relation) {
  const bool takesInput = relation == checkFeeds;
  for (const Value& item : itemsOf(entry)) {
    if (!item.isList() || item.list().size() < 2 || item.list().size() > (takesInput ? 3 : 2)) {
      item.refuse(takesInput ? "[A, B] or [A, B, N]" : "a pair of selectors, [A, B]");
    }
    const List& parts = item.list();
    Pair pair{.first = Selector(parts[0], block.source()),
              .second = Selector(parts[1], block.source()),
              .span = item.span};
    if (parts.size() == 3) {
      pair.input = static_cast<size_t>(parts[2].integerFrom(0));
    }
    block.add(item.span, relation == checkConstraints ? Needs::Decisions : Needs::Graph,
              std::bind_front(checkPair, std::move(pair), relation));
  }
}

} // namespace

void readBefore(const Entry& entry, Block& block) { readPairs(entry, block, checkBefore); }
void readFeeds(const Entry& entry, Block& block) { readPairs(entry, block, checkFeeds); }
void readConstraints(const Entry& entry, Block& block) { readPairs(entry, block, checkConstraints); }

} // namespace graphspec::runner
