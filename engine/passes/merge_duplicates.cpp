#include "engine/ir/subgraph.hpp"
#include "engine/passes/passes.hpp"

#include <unordered_set>

namespace graphspec::passes {
namespace {

std::optional<std::string_view> whyUnmergeable(const Graph& graph, const Op& op) {
  if (isRandom(op)) {
    return "is random";
  }
  if (op.def->updatesState || op.is("Init")) {
    return "stands for storage of its own";
  }
  if (op.section == Section::Recomputed) {
    return "is recomputed on purpose";
  }
  if (op.annotations.excludes("merge_duplicates")) {
    return "is excluded by an annotation";
  }
  if (std::ranges::any_of(op.outputs, [&](TensorId output) { return graph[output].anchored; })) {
    return "makes an anchor";
  }
  return std::nullopt;
}

struct HashComputation {
  size_t operator()(const Op* op) const {
    size_t hash = std::hash<std::string_view>{}(op->def->name);
    const auto mix = [&](size_t value) { hash = (hash ^ value) * 0x100000001b3; };
    for (const TensorId input : op->inputs) {
      mix(indexOf(input));
    }
    // Many slices of one tensor differ only in these.
    for (const auto& [name, value] : op->attributes) {
      if (const auto* numbers = std::get_if<Ints>(&value)) {
        std::ranges::for_each(*numbers, mix);
      } else if (const auto* real = std::get_if<double>(&value)) {
        mix(std::bit_cast<size_t>(*real)); // Also keeps 0 apart from -0.
      }
    }
    return hash;
  }
};

struct SameValues {
  bool operator()(const Op* a, const Op* b) const {
    return a->def == b->def && a->inputs == b->inputs && a->attributes == b->attributes &&
           a->outputs.size() == b->outputs.size() && HashComputation{}(a) == HashComputation{}(b);
  }
};

struct SameComputation {
  bool operator()(const Op* a, const Op* b) const {
    return a->placement() == b->placement() &&
           (a->section == Section::Update) == (b->section == Section::Update) && SameValues{}(a, b);
  }
};

std::string whyApart(const Graph& graph, const Op& op, const Op& twin) {
  for (const Op* either : {&op, &twin}) {
    if (const std::optional<std::string_view> cause = whyUnmergeable(graph, *either)) {
      return fmt::format("{} {}", either->name, *cause);
    }
  }
  return "they run on different IPUs, or at different times";
}

/// Of the ops that are left, those that give the values of an earlier one are near misses.
void explainSurvivors(PassContext& context) {
  std::unordered_set<const Op*, HashComputation, SameValues> firsts;
  for (const OpId id : context.graph.ops()) {
    const Op& op = context.graph[id];
    const Op& twin = **firsts.insert(&op).first;
    // The gate has spoken for those that it vetoed.
    const bool wasVetoed = SameComputation{}(&op, &twin) && !whyUnmergeable(context.graph, op) &&
                           !whyUnmergeable(context.graph, twin);
    if (&twin != &op && !wasVetoed) {
      context.gate.refuse(op, "{} is not merged with {}: {}", op.name, twin.name,
                          whyApart(context.graph, op, twin));
    }
  }
}

} // namespace

void mergeDuplicates(PassContext& context) {
  Graph& graph = context.graph;
  std::unordered_set<const Op*, HashComputation, SameComputation> survivors;
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    const Op* survivor = !whyUnmergeable(graph, op) ? *survivors.insert(&op).first : &op;
    if (survivor != &op) {
      context.gate.apply("merge_duplicates/equal_ops", op, [&] {
        for (size_t index = 0; index < op.outputs.size(); ++index) {
          graph.replaceUses(op.outputs[index], survivor->outputs[index]);
        }
        graph.eraseOp(id);
      });
    }
  }
  if (context.gate.wantsRemarks()) {
    explainSurvivors(context);
  }
}

} // namespace graphspec::passes
