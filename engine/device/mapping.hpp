#pragma once

#include "engine/tensor/layout.hpp"

#include <deque>
#include <limits>
#include <map>
#include <utility>
#include <variant>

// A mapping gives a tile to each position of a row-major tensor. It is kept as a formula, so that
// making one costs the same for any size of tensor. `MappingReader` works out what it says.
namespace graphspec {

enum class MappingId : uint32_t { None = std::numeric_limits<uint32_t>::max() };

/// `length` positions in `parts` runs, whose sizes differ by at most 1. The longer runs come first.
struct Cut {
  int64_t length = 1;
  int64_t parts = 1;

  [[nodiscard]] int64_t begin(int64_t part) const {
    return part * (length / parts) + std::min(part, length % parts);
  }
  [[nodiscard]] int64_t size(int64_t part) const { return begin(part + 1) - begin(part); }
  [[nodiscard]] int64_t partOf(int64_t position) const;
};

/// A matrix cut into blocks, which lie row by row on consecutive tiles. With one column it is linear.
struct Grid {
  Cut rows;
  Cut columns;
  int64_t firstTile = 0;

  [[nodiscard]] int64_t tiles() const { return rows.parts * columns.parts; }
};

/// Position `to[i]` has the tile that position `from[i]` has in `source`.
struct Piece {
  MappingId source;
  Layout from;
  Layout to;
};

/// Disjoint pieces of other mappings. Any position that they leave out has its tile in `background`.
struct Patchwork {
  int64_t elements = 0;
  /// The strides of each `to` are positive, and fall from axis to axis.
  std::vector<Piece> pieces;
  MappingId background = MappingId::None;
};

using Mapping = std::variant<Grid, Patchwork>;

/// Mappings that refer to one another. Equal formulas get one id, and references stay valid.
class Mappings {
public:
  MappingId add(const Grid& grid);
  MappingId add(Patchwork patchwork);
  /// The mapping of a tensor whose elements lie at `layout` in one that is mapped by `source`.
  MappingId view(MappingId source, Layout layout);
  /// Adds every mapping of `other`, and returns their ids here, in the order of their ids there.
  std::vector<MappingId> addAll(const Mappings& other);

  [[nodiscard]] const Mapping& operator[](MappingId id) const {
    return entries_[std::to_underlying(id)].mapping;
  }
  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] int64_t elements(MappingId id) const;
  /// Whether it comes from a broadcast, which crowds many elements onto the tile of one.
  [[nodiscard]] bool repeats(MappingId id) const { return entries_[std::to_underlying(id)].repeats; }

private:
  struct Entry {
    Mapping mapping;
    bool repeats;
  };

  MappingId intern(Ints key, Entry entry);
  void shorten(Piece& piece) const;

  std::deque<Entry> entries_;
  std::map<Ints, MappingId> ids_;
};

} // namespace graphspec
