#include "engine/analysis/liveness.hpp"

#include "engine/analysis/aliases.hpp"

namespace graphspec {
namespace {

class StorageFinder {
public:
  explicit StorageFinder(const Graph& graph)
      : graph_(graph), aliases_(graph), homes_(graph.tensorIdLimit()), padding_(graph.tensorIdLimit()),
        isComposite_(graph.tensorIdLimit()) {}

  std::vector<Storage> run() && {
    for (const OpId id : graph_.ops()) {
      const Op& op = graph_[id];
      noteUses(op);
      const std::vector<Overwrite> overwrites = op.overwrites();
      for (size_t index = 0; index < op.outputs.size(); ++index) {
        const TensorId output = op.outputs[index];
        const auto overwrite = std::ranges::find(overwrites, index, &Overwrite::output);
        homes_[indexOf(output)] = op.isAlias() ? homesOfView(op, index)
                                  : overwrite != overwrites.end()
                                      ? homes_[indexOf(op.inputs[overwrite->input])]
                                      : allocate(output, graph_[output].type.elements());
      }
    }
    return std::move(storage_);
  }

private:
  /// Indices into `storage_`.
  using Homes = std::vector<size_t>;

  Homes allocate(TensorId tensor, int64_t elements) {
    Homes homes;
    if (elements > 0) {
      homes.push_back(storage_.size());
      storage_.push_back(
          {.tensor = tensor, .bytes = elements * static_cast<int64_t>(byteWidth(graph_[tensor].type.dtype))});
    }
    return homes;
  }

  void noteUses(const Op& op) {
    for (size_t index = 0; index < op.inputs.size(); ++index) {
      if (!op.hasInput(index)) {
        continue;
      }
      for (const size_t home : homes_[indexOf(op.inputs[index])]) {
        std::vector<OpId>& users = storage_[home].users;
        if (users.empty() || users.back() != op.id) {
          users.push_back(op.id);
        }
      }
    }
  }

  Homes homesOfView(const Op& op, size_t index) {
    const TensorId output = op.outputs[index];
    int64_t padding = graph_[output].type.elements();
    for (const Transfer& block : aliases_.transfers(op)[index]) {
      padding -= block.to.elements();
    }
    padding_[indexOf(output)] = allocate(output, padding);
    const size_t first = indexOf(op.inputs[0]);
    if (op.inputs.size() == 1 && padding == 0 && !isComposite_[first]) {
      return homes_[first];
    }
    // A slice of a concatenation keeps only the parts that it touches alive.
    isComposite_[indexOf(output)] = true;
    Homes homes;
    for (const auto& [root, region] : aliases_.footprint(output).regions()) {
      const Op* producer = graph_.producerOf(root);
      const Homes& ofRoot = (producer != nullptr && producer->isAlias() ? padding_ : homes_)[indexOf(root)];
      homes.append_range(ofRoot);
    }
    std::ranges::sort(homes);
    homes.erase(std::ranges::unique(homes).begin(), homes.end());
    return homes;
  }

  const Graph& graph_;
  AliasAnalysis aliases_;
  std::vector<Storage> storage_;
  /// By tensor: where its elements live, and for a view where its own padding does.
  std::vector<Homes> homes_;
  std::vector<Homes> padding_;
  /// By tensor: it is a view that may have several roots.
  std::vector<bool> isComposite_;
};

} // namespace

std::vector<Storage> findStorage(const Graph& graph) { return StorageFinder(graph).run(); }

} // namespace graphspec
