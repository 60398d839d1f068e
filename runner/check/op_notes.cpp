#include "runner/check/op_notes.hpp"

#include "engine/ir/printer.hpp"

namespace graphspec::runner {
namespace {

constexpr size_t maxNotes = 8;

Note noteOnRemoval(const Removal& removal) {
  return {"gone", fmt::format("{}@{}    removed by pass {}", removal.def->name, removal.name, removal.pass)};
}

} // namespace

Note noteOn(const Graph& graph, OpId id, std::string label) {
  const Op& op = graph[id];
  const auto isPass = [](std::string_view name) { return !name.empty() && name != "import"; };
  const std::string made = isPass(op.madeBy) ? fmt::format("    made by pass {}", op.madeBy) : "";
  const std::string changed =
      isPass(op.changedBy) && op.changedBy != op.madeBy
          ? fmt::format("{}changed by pass {}", made.empty() ? "    " : ", ", op.changedBy)
          : "";
  return {std::move(label), printOp(graph, op) + made + changed, op.name};
}

std::vector<Note> notesOn(const Graph& graph, std::span<const OpId> ops, const std::string& label) {
  std::vector<Note> notes;
  for (const OpId id : ops.first(std::min(ops.size(), maxNotes))) {
    notes.push_back(noteOn(graph, id, label));
  }
  if (ops.size() > maxNotes) {
    notes.push_back({"", fmt::format("and {} more", ops.size() - maxNotes)});
  }
  return notes;
}

std::vector<Note> notesOnNearMisses(const Graph& graph, const Selector& selector) {
  std::vector<OpId> near = graph.ops();
  std::erase_if(near, [&](OpId id) {
    return selector.matches(graph, graph[id]) || !selector.resembles(graph[id].name, *graph[id].def);
  });
  std::vector<Note> notes = notesOn(graph, near, "near");
  for (const Removal& removal : graph.removals()) {
    if (notes.size() < 2 * maxNotes && selector.resembles(removal.name, *removal.def)) {
      notes.push_back(noteOnRemoval(removal));
    }
  }
  return notes;
}

std::vector<Note> notesOnRemoval(const Graph& graph, std::string_view name) {
  const auto removal = std::ranges::find(graph.removals(), name, &Removal::name);
  return removal == graph.removals().end() ? std::vector<Note>() : std::vector{noteOnRemoval(*removal)};
}

} // namespace graphspec::runner
