#pragma once

#include "engine/device/mapping_reader.hpp"
#include "engine/device/memory_plan.hpp"

namespace graphspec {

/// What one IPU holds over the schedule.
struct IpuMemory {
  /// Of all that a tile holds, inputs, constants, weights, optimizer state and stashes included.
  int64_t maxTileBytes = 0;
  /// The first tile to hold that much, and the op at which it does, if the graph has any op.
  int64_t fullestTile = 0;
  size_t fullestStep = 0;
  OpId fullestOp = OpId::None;
  /// What that tile holds then, in bytes, the largest first. `None` is for the op's subgraphs.
  std::vector<std::pair<TensorId, int64_t>> fullestContents;
  /// The most bytes that each tile ever holds, for the tiles that hold any.
  TileShares tilePeaks;
};

/// By IPU. The graph must have its tile map.
[[nodiscard]] std::vector<IpuMemory> measureTileMemory(const Graph& graph, const MemoryPlan& plan);

/// The first IPU with the largest `maxTileBytes`.
[[nodiscard]] size_t fullestIpu(std::span<const IpuMemory> ipus);

/// "tile 3 of IPU 0 holds 640 bytes at step 2, node 'y' (Relu); its largest tensors are ..."
[[nodiscard]] std::string describeFullestTile(const Graph& graph, size_t ipu, const IpuMemory& memory);

} // namespace graphspec
