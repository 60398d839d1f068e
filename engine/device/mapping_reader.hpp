#pragma once

#include "engine/device/mapping.hpp"

#include <unordered_map>

namespace graphspec {

/// The positions [begin, end) are on one tile.
struct TileInterval {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t tile = 0;
  bool operator==(const TileInterval&) const = default;
};

/// In rising order, without gaps. Neighbours are on different tiles, so equal mappings give equal lists.
using TileIntervals = std::vector<TileInterval>;

/// How many elements a tile has.
struct TileShare {
  int64_t tile = 0;
  int64_t elements = 0;
  bool operator==(const TileShare&) const = default;
};

/// By rising tile, leaving out the tiles that have nothing.
using TileShares = std::vector<TileShare>;

/// From a count for every tile.
[[nodiscard]] TileShares sharesOf(const Ints& byTile);
[[nodiscard]] int64_t shareOf(const TileShares& shares, int64_t tile);

/// Answers questions about mappings, at a cost that grows with their intervals, and remembers the
/// answers. The table must outlive it, and may grow meanwhile.
class MappingReader {
public:
  /// A longer list would take hundreds of megabytes.
  static constexpr size_t maxIntervals = size_t{1} << 23;

  explicit MappingReader(const Mappings& mappings) : mappings_(mappings) {}

  /// Null if they are too many to list.
  [[nodiscard]] const TileIntervals* findIntervals(MappingId id);
  /// Refuses a mapping that has too many.
  [[nodiscard]] const TileIntervals& intervals(MappingId id);
  /// It needs no intervals for grids, nor for rearrangements or strided parts of them.
  [[nodiscard]] const TileShares& shares(MappingId id);
  /// How many positions have different tiles in two mappings of one size. Unset if either has too
  /// many intervals.
  [[nodiscard]] std::optional<int64_t> countMoved(MappingId a, MappingId b);

private:
  template <typename Cache, typename Make> auto& recall(MappingId id, Cache& cache, const Make& make);
  template <typename Visit>
  void walk(MappingId id, int64_t position, int64_t step, int64_t length, const Visit& visit);
  [[nodiscard]] std::optional<TileIntervals> listIntervals(MappingId id);
  [[nodiscard]] bool listPiece(const Piece& piece, TileIntervals& list);
  [[nodiscard]] TileShares countShares(MappingId id);
  void tally(MappingId id, Layout positions, int64_t weight, Ints& byTile);

  const Mappings& mappings_;
  std::unordered_map<MappingId, std::optional<TileIntervals>> intervals_;
  std::unordered_map<MappingId, TileShares> shares_;
};

} // namespace graphspec
