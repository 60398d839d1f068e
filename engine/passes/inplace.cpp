#include "engine/analysis/alias_groups.hpp"
#include "engine/analysis/aliases.hpp"
#include "engine/analysis/order.hpp"
#include "engine/analysis/placement.hpp"
#include "engine/ir/op_context.hpp"
#include "engine/passes/inplace_obstacle.hpp"
#include "engine/passes/passes.hpp"
#include "engine/passes/tiles/gradient_origins.hpp"

#include <set>

// Each candidate is put in place on trial. It stays if no protected element is overwritten, and
// every reader of an overwritten element can be ordered before the writer.
namespace graphspec::passes {
namespace {

/// Whether the op's annotations exclude the in-place form that overwrites this input.
bool forgoesForm(const Op& op, size_t input) {
  const Strings forms = op.annotations.exclude.empty() ? Strings() : op.def->inPlaceNames();
  return input < forms.size() && op.annotations.excludes(forms[input]);
}

class InPlacer {
public:
  InPlacer(Graph& graph, Gate& gate)
      : graph_(graph), gate_(gate), aliases_(graph), groups_(graph), dependencies_(graph),
        writes_(graph.tensorIdLimit()) {}

  /// State updates and RestoreInplace are in place already, and only need their constraints.
  void orderOverwrites(const Op& op) {
    for (const Overwrite& overwrite : op.overwrites()) {
      const Write write{.op = &op, .target = op.inputs[overwrite.input]};
      if (!tryWrite(write)) {
        failInternally("{} cannot run after the readers of '{}'", describe(op),
                       graph_[op.inputs[overwrite.input]].name);
      }
      commit(write);
    }
  }

  void tryElementwise(const Op& op) {
    bool anyFits = false;
    for (size_t input = 0; input < op.inputs.size(); ++input) {
      if (!op.hasInput(input) || graph_[op.inputs[input]].type != graph_[op.outputs[0]].type) {
        continue;
      }
      anyFits = true;
      const Write write{.op = &op, .target = op.inputs[input]};
      const std::string& target = graph_[write.target].name;
      if (forgoesForm(op, input)) {
        gate_.refuse(op, "{} cannot overwrite {}: an annotation excludes that form", op.name, target);
      } else if (tryWrite(write)) {
        const auto overwrite = [&] {
          commit(write);
          graph_.setInPlace(op.id, input);
        };
        if (!gate_.apply("inplace/overwrite", op, overwrite)) {
          rollBack();
        }
        return;
      } else if (gate_.wantsRemarks()) {
        gate_.refuse(op, "{} cannot overwrite {}: {}", op.name, target,
                     describe(obstacle_, graph_, aliases_));
      }
    }
    if (!anyFits) {
      gate_.refuse(op, "{} has no input to overwrite: none has the shape and type of its output", op.name);
    }
  }

  void tryView(const Op& op) {
    std::set<size_t> joined;
    for (const auto* tensors : {&op.inputs, &op.outputs}) {
      for (const TensorId id : *tensors) {
        joined.insert(groups_.groupOf(id));
      }
    }
    const std::string_view changedBy = op.changedBy;
    const std::vector<TensorId> moved = aliases_.withViews(op.outputs);
    graph_.setInPlace(op.id, 0);
    aliases_.forget(moved);
    const bool isSafe = std::ranges::all_of(joined, [&](size_t group) { return allowsMoving(group, moved); });
    if (!isSafe && gate_.wantsRemarks()) {
      gate_.refuse(op, "{} cannot alias its input, or {} could not overwrite {}: {}", op.name,
                   obstacle_.writer->name, graph_[obstacle_.target].name,
                   describe(obstacle_, graph_, aliases_));
    }
    graph_.undoInPlace(op.id, changedBy);
    const auto alias = [&] {
      commitOrderings();
      graph_.setInPlace(op.id, 0);
    };
    if (!isSafe || !gate_.apply("inplace/view", op, alias)) {
      rollBack();
      aliases_.forget(moved);
      return;
    }
    groups_.join(op);
    std::vector<Write>& merged = writes_[groups_.groupOf(op.inputs[0])];
    for (const size_t group : joined) {
      if (std::vector<Write>& part = writes_[group]; &part != &merged) {
        merged.append_range(part);
        part = {};
      }
    }
  }

private:
  struct Write {
    const Op* op;
    TensorId target;
  };
  struct Ordering {
    std::vector<OpId> readers;
    OpId writer;
  };

  using enum InPlaceObstacle::Kind;

  /// Returns false, for the caller to return.
  bool blocked(const Write& write, InPlaceObstacle::Kind kind, const Op* other,
               TensorId shared = TensorId::None) {
    obstacle_ = {.kind = kind, .writer = write.op, .target = write.target, .other = other, .shared = shared};
    return false;
  }

  bool tryWrite(const Write& write) {
    // Two writers of one element would each have to run first. This spares the full search.
    for (const Write& rival : writes_[groups_.groupOf(write.target)]) {
      if (aliases_.footprint(rival.target).intersects(aliases_.footprint(write.target))) {
        return blocked(write, Rival, rival.op);
      }
    }
    // The commonest refusal, as in `x + f(x)`, needs no search either.
    for (const OpId id : graph_[write.op->outputs[0]].readers) {
      const Op& reader = graph_[id];
      if (reader.def->elementwise && std::ranges::contains(reader.inputs, write.target) &&
          graph_[write.target].type.elements() > 0) {
        return blocked(write, LateReader, &reader);
      }
    }
    return allowsWrite(write);
  }

  /// Whether the group's writes stay safe now that `moved` are views of other storage.
  bool allowsMoving(size_t group, std::span<const TensorId> moved) {
    return std::ranges::all_of(writes_[group], [&](const Write& write) {
      return std::ranges::contains(moved, write.target) ? allowsWrite(write) : orderReaders(write, moved);
    });
  }

  bool allowsWrite(const Write& write) {
    const Footprint& written = aliases_.footprint(write.target);
    if (written.count() != graph_[write.target].type.elements()) {
      return blocked(write, RepeatedElement, nullptr);
    }
    std::vector<TensorId> roots;
    for (const auto& [root, region] : written.regions()) {
      const Op* producer = graph_.producerOf(root);
      const bool outlivesBatch =
          producer != nullptr ? producer->def->updatesState : graph_[root].kind != TensorKind::Input;
      if (outlivesBatch && !write.op->def->updatesState) {
        return blocked(write, Lasting, nullptr, root);
      }
      roots.push_back(root);
    }
    return orderReaders(write, aliases_.withViews(std::move(roots)));
  }

  /// Puts the ops that read overwritten elements from any of `tensors` before the writer.
  bool orderReaders(const Write& write, std::span<const TensorId> tensors) {
    const Footprint& written = aliases_.footprint(write.target);
    std::vector<OpId> readers;
    for (const TensorId id : tensors) {
      if (aliases_.footprint(id).intersects(written) &&
          !collectReaders(write, graph_[id], written, readers)) {
        return false;
      }
    }
    std::ranges::sort(readers);
    readers.erase(std::ranges::unique(readers).begin(), readers.end());
    std::erase_if(readers, [&](OpId reader) { return constraints_.contains({reader, write.op->id}); });
    if (readers.empty()) {
      return true;
    }
    if (!dependencies_.tryAdd(readers, write.op->id)) {
      return blocked(write, LateReader, gate_.wantsRemarks() ? &firstToFollow(readers, *write.op) : nullptr);
    }
    trial_.push_back({.readers = std::move(readers), .writer = write.op->id});
    return true;
  }

  /// The first of the readers that depends on the writer. One must.
  const Op& firstToFollow(std::span<const OpId> readers, const Op& writer) {
    for (; readers.size() > 1 && dependencies_.tryAdd(readers.first(1), writer.id);
         readers = readers.subspan(1)) {
      dependencies_.undo(readers.first(1));
    }
    return graph_[readers.front()];
  }

  /// Returns false if `tensor`, which has overwritten elements, must not be overwritten.
  bool collectReaders(const Write& write, const Tensor& tensor, const Footprint& written,
                      std::vector<OpId>& readers) {
    const bool isUpdate = write.op->def->updatesState;
    const Op* producer = graph_.producerOf(tensor.id);
    if (tensor.anchored && (!isUpdate || (producer != nullptr && !canPrecede(*producer, *write.op)))) {
      return blocked(write, Anchored, nullptr, tensor.id);
    }
    if (tensor.anchored && producer != nullptr) {
      readers.push_back(producer->id); // An anchor leaves when it is produced.
    }
    const bool mayBeCheckpoint =
        write.op->def->elementwise && (producer == nullptr || producer->section != Section::Recomputed);
    for (const OpId id : tensor.readers) {
      const Op& reader = graph_[id];
      if (mayBeCheckpoint && reader.section == Section::Recomputed) {
        return blocked(write, Checkpoint, &reader, tensor.id);
      }
      if (&reader == write.op) {
        if (!aliases_.identical(tensor.id, write.target)) {
          return blocked(write, Misaligned, nullptr, tensor.id);
        }
      } else if (aliases_.reads(reader, tensor.id, written)) {
        if (!canPrecede(reader, *write.op)) {
          return blocked(write, LateReader, &reader);
        }
        readers.push_back(id);
      }
    }
    return true;
  }

  /// As far as phases and stages go. A pipeline's copies run only at the end of the cycle.
  [[nodiscard]] bool canPrecede(const Op& reader, const Op& writer) const {
    const bool isDeferred = graph_.stages() > 0 && reader.is("IpuCopy") && writer.section != Section::Update;
    return !isDeferred && rankOf(graph_, reader) <= rankOf(graph_, writer);
  }

  void commit(const Write& write) {
    commitOrderings();
    writes_[groups_.groupOf(write.target)].push_back(write);
  }

  void commitOrderings() {
    for (const auto& [readers, writer] : trial_) {
      for (const OpId reader : readers) {
        if (constraints_.emplace(reader, writer).second) {
          graph_.addConstraint(reader, writer);
        }
      }
    }
    trial_.clear();
  }

  void rollBack() {
    for (; !trial_.empty(); trial_.pop_back()) {
      dependencies_.undo(trial_.back().readers);
    }
  }

  Graph& graph_;
  Gate& gate_;
  AliasAnalysis aliases_;
  AliasGroups groups_;
  Dependencies dependencies_;
  /// By group.
  std::vector<std::vector<Write>> writes_;
  std::set<std::pair<OpId, OpId>> constraints_;
  /// The constraints that the current candidate needs.
  std::vector<Ordering> trial_;
  /// Of the latest write that was refused.
  InPlaceObstacle obstacle_;
};

std::optional<std::string_view> whyNoCandidate(const PassContext& context, const Op& op) {
  if (!context.options().inplace) {
    return "the option inplace is off";
  }
  if (op.annotations.inplacePriority <= 0) {
    return "its inplace_priority is 0 or less";
  }
  if (context.gate.isExcluded(op)) {
    return "an annotation excludes it";
  }
  if (isSliceGradient(context.graph, op)) {
    return "the gradient of a slice takes a tile mapping of its own";
  }
  return std::nullopt;
}

} // namespace

void placeInPlace(PassContext& context) {
  Graph& graph = context.graph;
  InPlacer placer(graph, context.gate);
  std::vector<const Op*> candidates;
  for (const OpId id : graph.ops()) {
    const Op& op = graph[id];
    if (op.def->updatesState || op.inPlace) {
      placer.orderOverwrites(op);
    } else if (!op.def->isView() && !op.def->elementwise) {
      continue;
    } else if (const std::optional<std::string_view> bar = whyNoCandidate(context, op)) {
      context.gate.refuse(op, "{} stays out of place: {}", op.name, *bar);
    } else {
      candidates.push_back(&op);
    }
  }
  std::ranges::stable_sort(candidates, std::greater{},
                           [](const Op* op) { return op->annotations.inplacePriority; });
  for (const Op* op : candidates) {
    try {
      op->def->isView() ? placer.tryView(*op) : placer.tryElementwise(*op);
    } catch (const Error& error) {
      fail("{}: {}", describe(*op), error.what());
    }
  }
}

} // namespace graphspec::passes
