#include "engine/device/tile_memory.hpp"

#include "engine/device/tile_map.hpp"
#include "engine/ir/op_context.hpp"
#include "engine/ir/subgraph.hpp"

#include <fmt/ranges.h>

namespace graphspec {
namespace {

constexpr size_t maxContentsNamed = 5;

/// Storage on one IPU.
struct Tenant {
  /// `None` for what an op's subgraphs hold while it runs.
  TensorId tensor;
  Lifetime lifetime;
  /// Its elements, with the bytes that each adds to its tile. An in-place Pad owns its
  /// output less the part that it borrows, which thus has a negative width.
  std::vector<std::pair<const TileShares*, int64_t>> parts;
};

class TileAccountant {
public:
  TileAccountant(const Graph& graph, const MemoryPlan& plan)
      : graph_(graph), plan_(plan), map_(tileMapOf(graph)), reader_(map_.mappings),
        steps_(std::max<size_t>(plan.schedule.size(), 1)), tenants_(graph.device().ipus) {
    for (const TensorId id : graph.tensors()) {
      if (graph[id].producer == OpId::None && !graph[id].isUnused()) {
        admit(id, {.last = steps_ - 1});
      }
    }
    for (auto [id, lifetime] : plan.allocations) {
      // Copies run between the cycles of a pipeline, so what they bring is there throughout.
      if (graph.stages() > 0 && graph.producerOf(id)->is("IpuCopy")) {
        lifetime = {.bytes = lifetime.bytes, .last = steps_ - 1};
      }
      admit(id, lifetime);
    }
    for (size_t step = 0; step < plan.schedule.size(); ++step) {
      admitSubgraphs(graph[plan.schedule[step]], step);
    }
  }

  IpuMemory measure(size_t ipu) {
    const std::vector<Tenant>& tenants = tenants_[ipu];
    // At even times storage is taken, and at odd ones it is freed.
    std::vector<std::pair<size_t, size_t>> events;
    for (size_t index = 0; index < tenants.size(); ++index) {
      events.emplace_back(2 * tenants[index].lifetime.first, index);
      events.emplace_back(2 * tenants[index].lifetime.last + 1, index);
    }
    std::ranges::sort(events);

    IpuMemory memory;
    Ints held(tenants.empty() ? 0 : graph_.device().tilesPerIpu);
    Ints peaks = held;
    for (const auto& [time, index] : events) {
      const int64_t sign = time % 2 == 0 ? 1 : -1;
      for (const auto& [shares, width] : tenants[index].parts) {
        for (const auto& [tile, elements] : *shares) {
          held[tile] += sign * elements * width;
          peaks[tile] = std::max(peaks[tile], sign > 0 ? held[tile] : 0);
          if (sign > 0 && held[tile] > memory.maxTileBytes) {
            memory.maxTileBytes = held[tile];
            memory.fullestTile = tile;
            memory.fullestStep = time / 2;
          }
        }
      }
    }
    memory.tilePeaks = sharesOf(peaks);
    listContents(tenants, memory);
    return memory;
  }

private:
  void admit(TensorId id, const Lifetime& lifetime) {
    if (!livesOnTiles(graph_[id])) {
      return;
    }
    const auto width = static_cast<int64_t>(byteWidth(graph_[id].type.dtype));
    Tenant& tenant = tenants_[graph_.ipuOf(id)].emplace_back(id, lifetime);
    if (const Op* view = graph_.producerOf(id); view != nullptr && view->isAlias()) {
      for (const Transfer& block : view->def->transfers({graph_, *view})) {
        if (view->outputs[block.output] == id) {
          tenant.parts.emplace_back(&reader_.shares(map_.mappings.view(map_[id], block.to)), -width);
        }
      }
    }
    tenant.parts.emplace_back(&reader_.shares(map_[id]), width);
  }

  void admitSubgraphs(const Op& op, size_t step) {
    for (const auto& [name, body] : subgraphsOf(op)) {
      const auto [peaks, isNew] = bodyPeaks_.try_emplace(body.get());
      if (isNew) {
        peaks->second = measureTileMemory(*body, planMemory(*body))[op.ipu()].tilePeaks;
      }
      tenants_[op.ipu()].push_back({.tensor = TensorId::None,
                                    .lifetime = {.first = step, .last = step},
                                    .parts = {{&peaks->second, 1}}});
    }
  }

  void listContents(std::span<const Tenant> tenants, IpuMemory& memory) {
    const size_t step = memory.fullestStep;
    memory.fullestOp = plan_.schedule.empty() ? OpId::None : plan_.schedule[step];
    for (const auto& [tensor, lifetime, parts] : tenants) {
      int64_t bytes = 0;
      for (const auto& [shares, width] : parts) {
        bytes += shareOf(*shares, memory.fullestTile) * width;
      }
      if (bytes > 0 && lifetime.first <= step && step <= lifetime.last) {
        memory.fullestContents.emplace_back(tensor, bytes);
      }
    }
    std::ranges::stable_sort(memory.fullestContents, std::greater{}, &std::pair<TensorId, int64_t>::second);
  }

  const Graph& graph_;
  const MemoryPlan& plan_;
  /// A copy, which takes the mappings of borrowed parts.
  TileMap map_;
  MappingReader reader_;
  size_t steps_;
  /// By IPU.
  std::vector<std::vector<Tenant>> tenants_;
  std::unordered_map<const Graph*, TileShares> bodyPeaks_;
};

} // namespace

std::vector<IpuMemory> measureTileMemory(const Graph& graph, const MemoryPlan& plan) {
  TileAccountant accountant(graph, plan);
  std::vector<IpuMemory> ipus(graph.device().ipus);
  for (size_t ipu = 0; ipu < ipus.size(); ++ipu) {
    ipus[ipu] = accountant.measure(ipu);
  }
  return ipus;
}

size_t fullestIpu(std::span<const IpuMemory> ipus) {
  return static_cast<size_t>(std::ranges::max_element(ipus, {}, &IpuMemory::maxTileBytes) - ipus.begin());
}

std::string describeFullestTile(const Graph& graph, size_t ipu, const IpuMemory& memory) {
  if (memory.fullestContents.empty()) {
    return fmt::format("IPU {} holds nothing", ipu);
  }
  const std::span contents = memory.fullestContents;
  Strings names;
  for (const auto& [tensor, bytes] : contents.first(std::min(contents.size(), maxContentsNamed))) {
    names.push_back(tensor == TensorId::None ? fmt::format("those of its subgraph ({} bytes)", bytes)
                                             : fmt::format("'{}' ({} bytes)", graph[tensor].name, bytes));
  }
  const std::string when = memory.fullestOp == OpId::None ? ""
                                                          : fmt::format(" at step {}, {}", memory.fullestStep,
                                                                        describe(graph[memory.fullestOp]));
  return fmt::format("tile {} of IPU {} holds {} bytes{}; its largest tensors are {}", memory.fullestTile,
                     ipu, memory.maxTileBytes, when, fmt::join(names, ", "));
}

} // namespace graphspec
