#include "engine/passes/placement/placement.hpp"
#include "engine/passes/training/checkpoints.hpp"

#include <set>

namespace graphspec::passes {
namespace {

class Recomputer {
public:
  explicit Recomputer(PassContext& context)
      : context_(context), graph_(context.graph), dropped_(graph_.tensorIdLimit()),
        clones_(graph_.tensorIdLimit(), TensorId::None) {}

  /// The backward pass will read a clone of the tensor, unless it is the next value of a running statistic,
  /// which a clone cannot reproduce.
  void drop(TensorId id) {
    const Op& op = *graph_.producerOf(id);
    dropped_[indexOf(id)] = std::ranges::none_of(op.def->statistics, [&](const Overwrite& statistic) {
      return statistic.output < op.outputs.size() && op.outputs[statistic.output] == id;
    });
  }

  void rewire(const Op& reader) {
    for (size_t index = 0; index < reader.inputs.size(); ++index) {
      if (const TensorId input = reader.inputs[index]; isDroppedFor(input, reader)) {
        cloneUpTo(input, reader);
        if (dropped_[indexOf(input)]) {
          graph_.setInput(reader.id, index, clones_[indexOf(input)]);
        }
      }
    }
  }

  /// Says why a forward op that might have been recomputed has no clone.
  void explainUncloned(const Op& op, bool wasAskedFor) const {
    if (vetoed_.contains(op.id) || clones_[indexOf(op.outputs[0])] != TensorId::None) {
      return;
    }
    const bool isReadBackward = std::ranges::any_of(
        readersOf(graph_, op), [&](OpId id) { return graph_[id].section != Section::Forward; });
    if (wasAskedFor) {
      context_.gate.refuse(op, "{} is not recomputed: nothing in the backward pass{} needs its output",
                           op.name, isReadBackward ? " of its stage" : "");
    } else if (isReadBackward && context_.options().recompute == "auto") {
      context_.gate.refuse(
          op, "{} is not recomputed: it is a checkpoint, or dropping it would not lower the peak", op.name);
    }
  }

private:
  /// A pipeline can recompute an op only in its own backward stage. Other stages have a copy.
  [[nodiscard]] bool isDroppedFor(TensorId id, const Op& reader) const {
    return id != TensorId::None && dropped_[indexOf(id)] &&
           mirrored(context_, graph_.producerOf(id)->placement()).stage == reader.placement().stage;
  }

  /// Clones the ops between `wanted` and the tensors that are kept, ahead of `reader`.
  void cloneUpTo(TensorId wanted, const Op& reader) {
    const auto lacksClone = [&](TensorId id) {
      return isDroppedFor(id, reader) && clones_[indexOf(id)] == TensorId::None;
    };
    for (std::vector pending{wanted}; !pending.empty();) {
      const Op& op = *graph_.producerOf(pending.back());
      if (!lacksClone(pending.back())) {
        pending.pop_back();
      } else if (context_.gate.isExcluded(op)) {
        context_.gate.refuse(op, "{} is not recomputed: an annotation excludes it", op.name);
        keep(op);
      } else if (const auto missing = std::ranges::find_if(op.inputs, lacksClone);
                 missing != op.inputs.end()) {
        pending.push_back(*missing);
      } else if (!context_.gate.apply(ruleFor(op), op, [&] { clone(op, reader); })) {
        keep(op);
      }
    }
  }

  /// The backward pass reads the op's own outputs after all.
  void keep(const Op& op) {
    vetoed_.insert(op.id);
    for (const TensorId output : op.outputs) {
      dropped_[indexOf(output)] = false;
    }
  }

  [[nodiscard]] std::string_view ruleFor(const Op& op) const {
    if (op.annotations.recompute) {
      return "recompute/annotated";
    }
    return context_.options().recompute == "auto" ? "recompute/auto" : "recompute/pipeline";
  }

  void clone(const Op& op, const Op& reader) {
    Annotations annotations = op.annotations;
    annotations.placement = {
        .ipu = op.placement().ipu, .stage = reader.placement().stage, .phase = reader.placement().phase};
    Builder builder(graph_, op.name, std::move(annotations), Section::Recomputed, reader.id);
    std::vector<TensorId> inputs = op.inputs;
    for (TensorId& input : inputs) {
      input = isDroppedFor(input, reader) ? clones_[indexOf(input)] : input;
    }
    // Running statistics have moved on by now, and only their own update depends on them.
    for (const auto [input, output] : op.def->statistics) {
      const Tensor& statistic = graph_[inputs[input]];
      if (output < op.outputs.size() &&
          (statistic.kind == TensorKind::Weight || statistic.kind == TensorKind::Activation)) {
        inputs[input] = builder.constant(Array::zeros(statistic.type), "Statistic");
      }
    }
    const std::vector<TensorId> outputs =
        builder.addMany("Recompute", fmt::format("{}.{}", op.def->domain, op.def->name), std::move(inputs),
                        op.attributes, op.outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      clones_[indexOf(op.outputs[index])] = outputs[index];
    }
  }

  PassContext& context_;
  Graph& graph_;
  std::vector<bool> dropped_;
  std::vector<TensorId> clones_;
  std::set<OpId> vetoed_;
};

} // namespace

void recompute(PassContext& context) {
  Graph& graph = context.graph;
  if (!context.isTraining()) {
    for (const OpId id : context.gate.wantsRemarks() ? graph.ops() : std::vector<OpId>()) {
      if (graph[id].annotations.recompute) {
        context.gate.refuse(graph[id], "{} is not recomputed: inference has no backward pass",
                            graph[id].name);
      }
    }
    return;
  }
  Recomputer recomputer(context);
  const bool all = context.options().recompute == "pipeline" && context.options().pipeline;
  if (context.options().recompute == "auto") {
    for (const TensorId id : tensorsWorthRecomputing(graph)) {
      recomputer.drop(id);
    }
  }
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    if (op.section == Section::Backward) {
      recomputer.rewire(op);
    } else if (op.section == Section::Forward && (all || op.annotations.recompute) && !op.def->updatesState) {
      std::ranges::for_each(op.outputs, [&](TensorId output) { recomputer.drop(output); });
    }
  }
  for (const OpId id : context.gate.wantsRemarks() ? graph.ops() : std::vector<OpId>()) {
    if (const Op& op = graph[id]; op.section == Section::Forward && !op.def->updatesState) {
      recomputer.explainUncloned(op, all || op.annotations.recompute);
    }
  }
}

} // namespace graphspec::passes
