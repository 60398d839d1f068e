#include "engine/analysis/aliases.hpp"

#include "engine/ir/op_context.hpp"

#include <unordered_set>

namespace graphspec {
namespace {

/// The tensor whose storage `id` took over, if any.
TensorId overwrittenBy(const Graph& graph, TensorId id) {
  if (const Op* producer = graph.producerOf(id)) {
    for (const Overwrite& overwrite : producer->overwrites()) {
      if (producer->outputs[overwrite.output] == id) {
        return producer->inputs[overwrite.input];
      }
    }
  }
  return TensorId::None;
}

/// The tensor's elements in the first roots to have held their storage.
Footprint storageOf(const Graph& graph, AliasAnalysis& aliases, TensorId id) {
  Footprint storage;
  for (std::vector pending{aliases.footprint(id)}; !pending.empty();) {
    const Footprint footprint = std::move(pending.back());
    pending.pop_back();
    for (const auto& [root, region] : footprint.regions()) {
      if (const TensorId older = overwrittenBy(graph, root); older != TensorId::None) {
        pending.push_back(aliases.footprint(older, region));
      } else {
        storage.add(root, region);
      }
    }
  }
  return storage;
}

} // namespace

void Footprint::add(TensorId root, const Region& region) {
  if (!region.empty()) {
    regions_[root].add(region);
  }
}

void Footprint::add(const Footprint& other) {
  for (const auto& [root, region] : other.regions_) {
    add(root, region);
  }
}

int64_t Footprint::count() const {
  int64_t total = 0;
  for (const auto& [root, region] : regions_) {
    total += region.count();
  }
  return total;
}

bool Footprint::intersects(const Footprint& other) const {
  const auto& fewer = regions_.size() < other.regions_.size() ? regions_ : other.regions_;
  const auto& more = &fewer == &regions_ ? other.regions_ : regions_;
  return std::ranges::any_of(fewer, [&](const auto& entry) {
    const auto match = more.find(entry.first);
    return match != more.end() && match->second.intersects(entry.second);
  });
}

const Footprint& AliasAnalysis::footprint(TensorId id) {
  if (const auto known = traced_.find(id); known != traced_.end()) {
    return known->second.footprint;
  }
  for (std::vector pending{id}; !pending.empty();) {
    const TensorId next = pending.back();
    size_t depth = 0;
    if (const Op* alias = aliasOf(next)) {
      for (const TensorId input : alias->inputs) {
        if (const auto known = traced_.find(input); known != traced_.end()) {
          depth = std::max(depth, known->second.depth + 1);
        } else {
          pending.push_back(input);
        }
      }
    }
    if (pending.back() == next) {
      pending.pop_back();
      if (!traced_.contains(next)) {
        traced_[next] = {.footprint = trace(next, Region::all(graph_[next].type.elements())), .depth = depth};
      }
    }
  }
  return traced_[id].footprint;
}

Footprint AliasAnalysis::footprint(TensorId id, const Region& region) {
  const Footprint& whole = footprint(id);
  return region.count() == graph_[id].type.elements() ? whole : trace(id, region);
}

bool AliasAnalysis::reads(const Op& reader, TensorId id, const Footprint& elements) {
  if (reader.isAlias() || reader.def->readsOnlyTypes || !footprint(id).intersects(elements)) {
    return false;
  }
  if (!reader.def->isView()) {
    return true;
  }
  return std::ranges::any_of(transfers(reader), [&](const std::vector<Transfer>& blocks) {
    return std::ranges::any_of(blocks, [&](const Transfer& block) {
      return reader.inputs[block.input] == id && footprint(id, Region(block.from)).intersects(elements);
    });
  });
}

bool AliasAnalysis::identical(TensorId a, TensorId b) {
  if (a == b || graph_[a].type != graph_[b].type) {
    return a == b;
  }
  const auto first = stridedView(a);
  const auto second = stridedView(b);
  return first && second && first->first == second->first && sameElements(first->second, second->second);
}

std::vector<TensorId> AliasAnalysis::withViews(std::vector<TensorId> from) const {
  std::unordered_set<OpId> seen;
  for (size_t next = 0; next < from.size(); ++next) {
    for (const OpId reader : graph_[from[next]].readers) {
      if (const Op& op = graph_[reader]; op.isAlias() && seen.insert(reader).second) {
        from.append_range(op.outputs);
      }
    }
  }
  return from;
}

void AliasAnalysis::forget(std::span<const TensorId> tensors) {
  for (const TensorId id : tensors) {
    traced_.erase(id);
  }
}

const std::vector<std::vector<Transfer>>& AliasAnalysis::transfers(const Op& view) {
  const auto [entry, isNew] = transfers_.try_emplace(view.id, view.outputs.size());
  if (isNew) {
    for (Transfer& transfer : view.def->transfers({graph_, view})) {
      entry->second[transfer.output].push_back(std::move(transfer));
    }
  }
  return entry->second;
}

const Op* AliasAnalysis::aliasOf(TensorId id) const {
  const Op* producer = graph_.producerOf(id);
  return producer != nullptr && producer->isAlias() ? producer : nullptr;
}

std::span<const Transfer> AliasAnalysis::transfersInto(const Op& alias, TensorId output) {
  // An op's outputs have consecutive ids.
  return transfers(alias)[indexOf(output) - indexOf(alias.outputs[0])];
}

void AliasAnalysis::stepBack(TensorId id, const Region& region, Frontier& frontier, Footprint& result) {
  const Op* alias = aliasOf(id);
  if (alias == nullptr) {
    result.add(id, region);
    return;
  }
  const std::span<const Transfer> blocks = transfersInto(*alias, id);
  int64_t carried = 0;
  for (const Transfer& block : blocks) {
    const TensorId input = alias->inputs[block.input];
    frontier[{traced_.at(input).depth, input}].add(region.pulledBack(block));
    carried += block.to.elements();
  }
  if (carried < graph_[id].type.elements()) {
    Region padding = region;
    for (const Transfer& block : blocks) {
      padding = padding.without(Region(block.to));
    }
    result.add(id, padding);
  }
}

Footprint AliasAnalysis::trace(TensorId id, const Region& region) {
  Footprint result;
  Frontier frontier;
  stepBack(id, region, frontier, result);
  while (!frontier.empty()) {
    const auto entry = frontier.extract(frontier.begin());
    const TensorId tensor = entry.key().second;
    if (entry.mapped().count() == graph_[tensor].type.elements()) {
      result.add(traced_.at(tensor).footprint);
    } else if (!entry.mapped().empty()) {
      stepBack(tensor, entry.mapped(), frontier, result);
    }
  }
  return result;
}

std::optional<std::pair<TensorId, Layout>> AliasAnalysis::stridedView(TensorId id) {
  std::optional<Layout> layout = Layout::dense(graph_[id].type.shape);
  for (const Op* alias = aliasOf(id); alias != nullptr; alias = aliasOf(id)) {
    const std::span<const Transfer> blocks = transfersInto(*alias, id);
    if (blocks.size() != 1 || blocks[0].to.elements() != graph_[id].type.elements()) {
      break;
    }
    layout = blocks[0].from.compose(*layout);
    if (!layout) {
      return std::nullopt;
    }
    id = alias->inputs[blocks[0].input];
  }
  return std::pair(id, std::move(*layout));
}

bool sharesStorage(const Graph& graph, TensorId a, TensorId b) {
  AliasAnalysis aliases(graph);
  return storageOf(graph, aliases, a).intersects(storageOf(graph, aliases, b));
}

} // namespace graphspec
