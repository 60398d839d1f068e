#pragma once

#include "engine/device/mapping.hpp"
#include "engine/options/device.hpp"

#include <map>

namespace graphspec::passes {

struct TileRun {
  int64_t first = 0;
  int64_t load = 0;
};

/// Lays out tensors that follow no other. One that needs fewer tiles than its IPU has goes where
/// those before it left the least.
class Spreader {
public:
  explicit Spreader(const Device& device) : tiles_(device.tilesPerIpu), loads_(device.ipus) {}

  /// In equal contiguous runs. The tensor must have elements.
  [[nodiscard]] Grid linear(const TensorType& type, int64_t ipu);
  /// In blocks of the matrix whose columns are the axes from `firstColumnAxis` on.
  [[nodiscard]] Grid blocks(const TensorType& type, size_t firstColumnAxis, int64_t ipu);

private:
  [[nodiscard]] int64_t tilesFor(const TensorType& type) const;
  [[nodiscard]] Grid settle(Grid grid, int64_t bytes, int64_t ipu);

  int64_t tiles_;
  /// By IPU and tile, as far as the last tile that has any.
  std::vector<Ints> loads_;
  /// By IPU and length: the run that was last found to be the lightest.
  std::map<std::pair<int64_t, int64_t>, TileRun> lastRuns_;
};

} // namespace graphspec::passes
