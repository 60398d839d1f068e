#pragma once

#include "engine/device/mapping.hpp"
#include "engine/ir/graph.hpp"

#include <set>

namespace graphspec {

/// The mapping of each of a graph's tensors. Tiles count from 0 within the tensor's IPU.
class TileMap {
public:
  explicit TileMap(const Graph& graph) : byTensor_(graph.tensorIdLimit(), MappingId::None) {}

  /// `None` for a tensor that is on no tile.
  [[nodiscard]] MappingId operator[](TensorId id) const {
    return indexOf(id) < byTensor_.size() ? byTensor_[indexOf(id)] : MappingId::None;
  }
  void set(TensorId id, MappingId mapping) { byTensor_[indexOf(id)] = mapping; }

  Mappings mappings;
  /// The sources whose layout a product chose.
  std::set<TensorId> preferred;

private:
  std::vector<MappingId> byTensor_;
};

/// Whether the tensor gets a mapping.
[[nodiscard]] bool livesOnTiles(const Tensor& tensor);

/// Refuses a graph that the `tile_map` pass has not seen.
[[nodiscard]] const TileMap& tileMapOf(const Graph& graph);

/// Raises `InternalError` unless every element of every tensor that lives on tiles is on exactly
/// one tile of the device, and every overwrite leaves its elements where they are.
void verifyTileMap(const Graph& graph);

} // namespace graphspec
