#include "engine/analysis/order.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/op_notes.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

/// No selector stands for "...".
using Pattern = std::vector<std::optional<Selector>>;

constexpr size_t contextOps = 3;

/// How far matching got: `item` of the pattern did not take the op at `step`.
struct Miss {
  size_t item = 0;
  size_t step = 0;
};

/// As with a glob, only the latest "..." ever needs to take more.
std::optional<Miss> match(const Pattern& pattern, const Graph& graph, std::span<const OpId> order) {
  std::optional<Miss> retry;
  Miss furthest;
  for (Miss at; at.item < pattern.size() || at.step < order.size();) {
    const bool hasItem = at.item < pattern.size();
    if (hasItem && !pattern[at.item]) {
      ++at.item;
      retry = at;
    } else if (hasItem && at.step < order.size() && pattern[at.item]->matches(graph, graph[order[at.step]])) {
      ++at.item;
      ++at.step;
    } else {
      furthest = at.item > furthest.item ? at : furthest;
      if (!retry || retry->step == order.size()) {
        return furthest;
      }
      ++retry->step;
      at = *retry;
    }
  }
  return std::nullopt;
}

void checkSchedule(const Pattern& pattern, const Span& span, const Inspection& inspection) {
  const Graph& graph = inspection.graph;
  const std::vector<OpId> order = executionOrder(graph);
  const std::optional<Miss> miss = match(pattern, graph, order);
  if (!miss) {
    return;
  }
  std::vector<Note> notes;
  const size_t end = std::min(order.size(), miss->step + contextOps + 1);
  for (size_t step = miss->step - std::min(miss->step, contextOps); step < end; ++step) {
    notes.push_back(noteOn(graph, order[step], fmt::format("{} {:3}", step == miss->step ? '>' : ' ', step)));
  }
  const std::string found =
      miss->step == order.size()
          ? "the end of the schedule"
          : fmt::format("{}@{}", graph[order[miss->step]].typeName(), graph[order[miss->step]].name);
  if (miss->item == pattern.size()) {
    inspection.refute(
        span, fmt::format("expected the schedule to end at step {}, found {}", miss->step, found), notes);
    return;
  }
  const Selector& wanted = *pattern[miss->item];
  if (wanted.select(graph).empty()) {
    notes.append_range(notesOnNearMisses(graph, wanted) | std::views::as_rvalue);
  }
  const bool floats = miss->item > 0 && !pattern[miss->item - 1];
  inspection.refute(wanted.span(),
                    floats ? fmt::format("expected {} at step {} of the schedule or later, found none",
                                         wanted.text(), miss->step)
                           : fmt::format("expected {} at step {} of the schedule, found {}", wanted.text(),
                                         miss->step, found),
                    notes);
}

} // namespace

void readSchedule(const Entry& entry, Block& block) {
  Pattern pattern;
  for (const Value& item : entry.value.list()) {
    pattern.push_back(item.string() == "..." ? std::nullopt : std::optional(Selector(item, block.source())));
  }
  FailureCondition condition{.span = entry.span()};
  if (pattern.empty()) {
    condition.requirements.add({Capability::Ops});
  } else if (std::ranges::none_of(pattern, [](const auto& item) { return item.has_value(); })) {
    condition.constantReason =
        R"(a schedule of only "..." holds for every program; add the selector of an op)";
  }
  block.addFailureCondition(std::move(condition));
  block.add(entry.span(), Needs::Graph, std::bind_front(checkSchedule, std::move(pattern), entry.span()));
}

} // namespace graphspec::runner
