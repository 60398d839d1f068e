#include "engine/analysis/hazards.hpp"

#include "engine/analysis/alias_groups.hpp"
#include "engine/analysis/piece_limit.hpp"
#include "engine/ir/op_context.hpp"

#include <set>

namespace graphspec {
namespace {

struct Write {
  const Op* op;
  TensorId target;
};

/// Tensors that aliases connect, and the overwrites of any of them.
struct Group {
  std::vector<Write> writes;
  /// By id.
  std::vector<TensorId> tensors;
  /// Aliases, and views that copy from the tensors, in list order.
  std::vector<const Op*> views;
};

class GroupChecker {
public:
  GroupChecker(const Graph& graph, const Group& group) : graph_(graph), group_(group) {}

  void run() {
    collectBlocks();
    chooseGrain();
    numberElements();
    writers_.resize(static_cast<size_t>(numbers_));
    for (const Write& write : group_.writes) {
      markWritten(write);
      for (const OpId first : write.op->after) {
        constraints_.emplace(first, write.op->id);
      }
    }
    for (const TensorId id : group_.tensors) {
      checkTensor(graph_[id]);
    }
    for (const auto& [view, block] : blocks_) {
      if (const auto input = labels_.find(view->inputs[block.input]);
          !view->isAlias() && input != labels_.end()) {
        Ints read(static_cast<size_t>(block.from.elements()));
        copy(input->second, block.from, read, Layout::dense(block.from.shape));
        checkOrder(*view, writesTo(read));
      }
    }
  }

private:
  static void copy(const Ints& from, const Layout& fromLayout, Ints& to, const Layout& toLayout) {
    copyElements(std::as_bytes(std::span(from)).data(), fromLayout,
                 std::as_writable_bytes(std::span(to)).data(), toLayout, sizeof(int64_t));
  }

  /// Whether the block moves each element of its input to one place of its output, and fills that.
  [[nodiscard]] bool isPermutation(const Op& view, const Transfer& block) const {
    const int64_t elements = block.from.elements();
    return elements == graph_[view.inputs[block.input]].type.elements() &&
           elements == graph_[view.outputs[block.output]].type.elements() &&
           !std::ranges::contains(block.from.strides, 0);
  }

  /// The order of a tensor's elements matters only if a part is taken from it, or it is compared
  /// with another. A permutation into any other tensor counts as a plain copy.
  void collectBlocks() {
    std::set<TensorId> ordered;
    for (const Write& write : group_.writes) {
      for (const TensorId input : write.op->inputs) {
        if (input != write.target && std::ranges::binary_search(group_.tensors, input)) {
          ordered.insert({input, write.target});
        }
      }
    }
    for (size_t index = group_.views.size(); index-- > 0;) {
      const Op& view = *group_.views[index];
      for (Transfer& block : view.def->transfers({graph_, view})) {
        std::array layouts{std::move(block.from), std::move(block.to)};
        coalesce(layouts);
        Transfer joined{block.input, block.output, std::move(layouts[0]), std::move(layouts[1])};
        if (isPermutation(view, joined) && !ordered.contains(view.outputs[block.output])) {
          joined.from = joined.to = Layout::dense({joined.from.elements()});
        } else {
          ordered.insert(view.inputs[block.input]);
        }
        if (joined.from.elements() > 0) {
          blocks_.emplace_back(&view, std::move(joined));
        }
      }
    }
    std::ranges::reverse(blocks_);
  }

  /// Runs of elements that no view splits share one number, so most groups need very few.
  void chooseGrain() {
    for (const TensorId id : group_.tensors) {
      grain_ = std::gcd(grain_, graph_[id].type.elements());
    }
    for (const auto& [view, block] : blocks_) {
      for (const Layout* layout : {&block.from, &block.to}) {
        grain_ = std::gcd(std::gcd(grain_, layout->offset),
                          layout->strides.back() == 1 ? layout->shape.back() : 1);
        grain_ = std::reduce(layout->strides.begin(), layout->strides.end() - 1, grain_,
                             std::gcd<int64_t, int64_t>);
      }
    }
    grain_ = std::max<int64_t>(grain_, 1);
    for (auto& [view, block] : blocks_) {
      for (Layout* layout : {&block.from, &block.to}) {
        layout->offset /= grain_;
        layout->shape.back() /= grain_;
        std::for_each(layout->strides.begin(), layout->strides.end() - 1,
                      [&](int64_t& stride) { stride /= grain_; });
      }
    }
  }

  void numberElements() {
    int64_t grains = 0;
    for (const TensorId id : group_.tensors) {
      grains += graph_[id].type.elements() / grain_;
    }
    try {
      requireRoomForPieces(grains);
    } catch (const Error& error) {
      fail("{}: {}", describe(*group_.writes.front().op), error.what());
    }
    for (const TensorId id : group_.tensors) {
      Ints& labels = labels_[id] = Ints(static_cast<size_t>(graph_[id].type.elements() / grain_));
      std::ranges::iota(labels, numbers_);
      numbers_ += std::ssize(labels);
    }
    for (const auto& [view, block] : blocks_) {
      if (view->isAlias()) {
        copy(labels_[view->inputs[block.input]], block.from, labels_[view->outputs[block.output]], block.to);
      }
    }
  }

  void markWritten(const Write& write) {
    for (const int64_t label : labels_[write.target]) {
      if (const Write* other = std::exchange(writers_[static_cast<size_t>(label)], &write)) {
        failInternally("{} overwrites an element of '{}' that {} overwrites too", describe(*write.op),
                       graph_[write.target].name, describe(*other->op));
      }
    }
  }

  [[nodiscard]] std::vector<const Write*> writesTo(const Ints& labels) const {
    std::vector<const Write*> writes;
    for (const int64_t label : labels) {
      const Write* write = writers_[static_cast<size_t>(label)];
      if (write != nullptr && (writes.empty() || writes.back() != write)) {
        writes.push_back(write);
      }
    }
    std::ranges::sort(writes); // They point into one vector.
    writes.erase(std::ranges::unique(writes).begin(), writes.end());
    return writes;
  }

  void checkTensor(const Tensor& tensor) {
    const std::vector<const Write*> writes = writesTo(labels_[tensor.id]);
    const Op* producer = graph_.producerOf(tensor.id);
    const bool isState = producer != nullptr ? producer->def->updatesState : tensor.kind != TensorKind::Input;
    for (const Write* write : writes) {
      if (tensor.kind == TensorKind::Constant ||
          (!write->op->def->updatesState && (isState || tensor.anchored))) {
        failInternally("{} overwrites the {} '{}'", describe(*write->op),
                       tensor.anchored ? "anchor" : toString(tensor.kind), tensor.name);
      }
      if (std::ranges::contains(write->op->inputs, tensor.id) &&
          labels_[tensor.id] != labels_[write->target]) {
        failInternally("{} overwrites '{}', which its input '{}' aliases differently", describe(*write->op),
                       graph_[write->target].name, tensor.name);
      }
    }
    if (tensor.anchored && producer != nullptr) {
      checkOrder(*producer, writes);
    }
    for (const OpId id : tensor.readers) {
      if (const Op& reader = graph_[id]; !reader.def->isView() && !reader.def->readsOnlyTypes) {
        checkOrder(reader, writes);
      }
    }
  }

  void checkOrder(const Op& reader, std::span<const Write* const> writes) const {
    for (const Write* write : writes) {
      if (graph_.stages() > 0 && reader.is("IpuCopy") && write->op->section != Section::Update) {
        failInternally("{} overwrites '{}' before {} reads it at the end of the cycle", describe(*write->op),
                       graph_[write->target].name, describe(reader));
      }
      if (write->op != &reader && !constraints_.contains({reader.id, write->op->id})) {
        failInternally("{} overwrites '{}', but no constraint puts its reader {} first", describe(*write->op),
                       graph_[write->target].name, describe(reader));
      }
    }
  }

  const Graph& graph_;
  const Group& group_;
  int64_t grain_ = 0;
  std::vector<std::pair<const Op*, Transfer>> blocks_;
  int64_t numbers_ = 0;
  /// For each tensor, the number of each of its grains.
  std::unordered_map<TensorId, Ints> labels_;
  /// By number.
  std::vector<const Write*> writers_;
  std::set<std::pair<OpId, OpId>> constraints_;
};

} // namespace

void verifyOverwrites(const Graph& graph) {
  const std::vector<OpId> list = graph.ops();
  AliasGroups membership(graph);
  for (const OpId id : list) {
    if (graph[id].isAlias()) {
      membership.join(graph[id]);
    }
  }
  std::vector<Group> groups(graph.tensorIdLimit());
  for (const OpId id : list) {
    const Op& op = graph[id];
    for (const Overwrite& overwrite : op.overwrites()) {
      const TensorId target = op.inputs[overwrite.input];
      groups[membership.groupOf(target)].writes.push_back({.op = &op, .target = target});
    }
    for (size_t index = 0; op.def->isView() && index < op.inputs.size(); ++index) {
      std::vector<const Op*>& views = groups[membership.groupOf(op.inputs[index])].views;
      if (views.empty() || views.back() != &op) {
        views.push_back(&op);
      }
    }
  }
  for (const TensorId id : graph.tensors()) {
    if (Group& group = groups[membership.groupOf(id)]; !group.writes.empty()) {
      group.tensors.push_back(id);
    }
  }
  for (const Group& group : groups) {
    if (!group.writes.empty()) {
      GroupChecker(graph, group).run();
    }
  }
}

} // namespace graphspec
