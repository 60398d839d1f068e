#include "engine/device/mapping_reader.hpp"

#include "engine/support/error.hpp"

#include <ranges>

namespace graphspec {
namespace {

/// A tile, and for how many steps a walk stays on it.
struct Stay {
  int64_t tile;
  int64_t steps;
};

int64_t stepsWithin(int64_t begin, int64_t end, int64_t position, int64_t step) {
  if (step == 0) {
    return std::numeric_limits<int64_t>::max();
  }
  return 1 + (step > 0 ? (end - 1 - position) / step : (position - begin) / -step);
}

Stay stayOn(const Grid& grid, int64_t position, int64_t step) {
  const auto& [rows, columns, firstTile] = grid;
  const int64_t width = columns.length;
  const int64_t down = rows.partOf(position / width);
  const int64_t across = columns.partOf(position % width);
  const bool wholeRows = columns.parts == 1 || step % width == 0;
  return {.tile = firstTile + down * columns.parts + across,
          .steps =
              wholeRows
                  ? stepsWithin(rows.begin(down) * width, rows.begin(down + 1) * width, position, step)
                  : stepsWithin(columns.begin(across), columns.begin(across + 1), position % width, step)};
}

Stay stayOn(const TileIntervals& list, int64_t position, int64_t step) {
  const auto& [begin, end, tile] = *std::ranges::upper_bound(list, position, {}, &TileInterval::end);
  return {.tile = tile, .steps = stepsWithin(begin, end, position, step)};
}

/// Returns whether there is room for more.
bool appendInterval(TileIntervals& list, int64_t begin, int64_t count, int64_t tile) {
  if (!list.empty() && list.back().end == begin && list.back().tile == tile) {
    list.back().end += count;
  } else {
    list.push_back({.begin = begin, .end = begin + count, .tile = tile});
  }
  return list.size() <= MappingReader::maxIntervals;
}

/// The patchworks that a mapping is made from.
std::vector<MappingId> patchworksUnder(const Mappings& mappings, MappingId id) {
  std::vector<MappingId> sources;
  if (const auto* patchwork = std::get_if<Patchwork>(&mappings[id])) {
    sources.append_range(patchwork->pieces | std::views::transform(&Piece::source));
    sources.push_back(patchwork->background);
  }
  std::erase_if(sources, [&](MappingId source) {
    return source == MappingId::None || std::holds_alternative<Grid>(mappings[source]);
  });
  return sources;
}

} // namespace

TileShares sharesOf(const Ints& byTile) {
  TileShares shares;
  for (int64_t tile = 0; tile < std::ssize(byTile); ++tile) {
    if (byTile[tile] > 0) {
      shares.push_back({.tile = tile, .elements = byTile[tile]});
    }
  }
  return shares;
}

int64_t shareOf(const TileShares& shares, int64_t tile) {
  const auto share = std::ranges::lower_bound(shares, tile, {}, &TileShare::tile);
  return share != shares.end() && share->tile == tile ? share->elements : 0;
}

/// Makes the answers for a mapping's sources first, so that `make` never recurses far.
template <typename Cache, typename Make>
auto& MappingReader::recall(MappingId id, Cache& cache, const Make& make) {
  for (std::vector<MappingId> wanted{id}; !wanted.empty();) {
    const MappingId next = wanted.back();
    if (cache.contains(next)) {
      wanted.pop_back();
      continue;
    }
    wanted.append_range(patchworksUnder(mappings_, next) |
                        std::views::filter([&](MappingId source) { return !cache.contains(source); }));
    if (wanted.back() == next) {
      cache.emplace(next, make(next));
    }
  }
  return cache.at(id);
}

/// Calls `visit(tile, count)` for each stretch of a strided row, until that returns false.
template <typename Visit>
void MappingReader::walk(MappingId id, int64_t position, int64_t step, int64_t length, const Visit& visit) {
  const auto* grid = std::get_if<Grid>(&mappings_[id]);
  const TileIntervals* list = grid == nullptr ? &intervals(id) : nullptr;
  while (length > 0) {
    const auto [tile, steps] =
        grid != nullptr ? stayOn(*grid, position, step) : stayOn(*list, position, step);
    const int64_t count = std::min(steps, length);
    length = visit(tile, count) ? length - count : 0;
    position += count * step;
  }
}

const TileIntervals* MappingReader::findIntervals(MappingId id) {
  const auto known = intervals_.find(id);
  const auto& list = known != intervals_.end()
                         ? known->second
                         : recall(id, intervals_, [this](MappingId each) { return listIntervals(each); });
  return list ? &*list : nullptr;
}

const TileIntervals& MappingReader::intervals(MappingId id) {
  const TileIntervals* list = findIntervals(id);
  if (list == nullptr) {
    fail("the tile mapping of a tensor with {} elements has more than {} intervals, which are too many to "
         "list",
         mappings_.elements(id), maxIntervals);
  }
  return *list;
}

bool MappingReader::listPiece(const Piece& piece, TileIntervals& list) {
  bool room = true;
  forEachRow<2>({piece.from, piece.to}, [&](const auto& at, const auto& step, int64_t length) {
    int64_t position = at[1];
    walk(piece.source, at[0], step[0], room ? length : 0, [&](int64_t tile, int64_t count) {
      const int64_t together = step[1] == 1 ? count : 1;
      for (; room && count > 0; count -= together, position += together * step[1]) {
        room = appendInterval(list, position, together, tile);
      }
      return room;
    });
  });
  return room;
}

std::optional<TileIntervals> MappingReader::listIntervals(MappingId id) {
  if (!std::ranges::all_of(patchworksUnder(mappings_, id),
                           [&](MappingId source) { return intervals_.at(source).has_value(); })) {
    return std::nullopt;
  }
  TileIntervals covered;
  MappingId background = id;
  if (const auto* patchwork = std::get_if<Patchwork>(&mappings_[id])) {
    if (!std::ranges::all_of(patchwork->pieces,
                             [&](const Piece& piece) { return listPiece(piece, covered); })) {
      return std::nullopt;
    }
    std::ranges::sort(covered, {}, &TileInterval::begin);
    background = patchwork->background;
  }
  TileIntervals list;
  const auto reached = [&] { return list.empty() ? 0 : list.back().end; };
  const auto fillUpTo = [&](int64_t end) {
    if (reached() < end) {
      walk(background, reached(), 1, end - reached(),
           [&](int64_t tile, int64_t count) { return appendInterval(list, reached(), count, tile); });
    }
  };
  for (const auto& [begin, end, tile] : covered) {
    fillUpTo(begin);
    appendInterval(list, begin, end - begin, tile);
  }
  fillUpTo(mappings_.elements(id));
  return list.size() <= maxIntervals ? std::optional(std::move(list)) : std::nullopt;
}

const TileShares& MappingReader::shares(MappingId id) {
  return recall(id, shares_, [this](MappingId each) { return countShares(each); });
}

/// Adds `weight` to the tile of each of the positions.
void MappingReader::tally(MappingId id, Layout positions, int64_t weight, Ints& byTile) {
  for (size_t axis = 0; axis < positions.shape.size(); ++axis) {
    weight *= positions.strides[axis] == 0 ? std::exchange(positions.shape[axis], 1) : 1;
  }
  straighten({&positions, 1});
  const auto add = [&](int64_t tile, int64_t count) {
    byTile.resize(std::max(byTile.size(), static_cast<size_t>(tile) + 1));
    byTile[tile] += count * weight;
    return true;
  };
  if (positions.isContiguous() && positions.elements() == mappings_.elements(id)) {
    for (const auto& [tile, elements] : shares(id)) {
      add(tile, elements);
    }
    return;
  }
  forEachRow<1>({std::move(positions)}, [&](const auto& at, const auto& step, int64_t length) {
    walk(id, at[0], step[0], length, add);
  });
}

TileShares MappingReader::countShares(MappingId id) {
  if (const auto* grid = std::get_if<Grid>(&mappings_[id])) {
    TileShares result;
    const int64_t across = grid->columns.parts;
    for (int64_t block = 0; block < grid->tiles(); ++block) {
      result.push_back({.tile = grid->firstTile + block,
                        .elements = grid->rows.size(block / across) * grid->columns.size(block % across)});
    }
    return result;
  }
  const auto& [elements, pieces, background] = std::get<Patchwork>(mappings_[id]);
  Ints byTile;
  if (background != MappingId::None) {
    tally(background, Layout::dense({elements}), 1, byTile);
  }
  for (const Piece& piece : pieces) {
    tally(piece.source, piece.from, 1, byTile);
    if (background != MappingId::None) {
      tally(background, piece.to, -1, byTile);
    }
  }
  return sharesOf(byTile);
}

std::optional<int64_t> MappingReader::countMoved(MappingId a, MappingId b) {
  if (a == b) {
    return 0;
  }
  const TileIntervals* first = findIntervals(a);
  const TileIntervals* second = first != nullptr ? findIntervals(b) : nullptr;
  if (second == nullptr) {
    return std::nullopt;
  }
  int64_t moved = 0;
  for (auto mine = first->begin(), theirs = second->begin(); mine != first->end();) {
    const int64_t end = std::min(mine->end, theirs->end);
    moved += mine->tile == theirs->tile ? 0 : end - std::max(mine->begin, theirs->begin);
    mine += mine->end == end ? 1 : 0;
    theirs += theirs->end == end ? 1 : 0;
  }
  return moved;
}

} // namespace graphspec
