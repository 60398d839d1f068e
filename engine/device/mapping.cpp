#include "engine/device/mapping.hpp"

namespace graphspec {

int64_t Cut::partOf(int64_t position) const {
  const int64_t shorter = length / parts;
  const int64_t longerParts = length % parts;
  return position < longerParts * (shorter + 1) ? position / (shorter + 1)
                                                : (position - longerParts) / shorter;
}

MappingId Mappings::add(const Grid& grid) {
  return intern(
      {-1, grid.rows.length, grid.rows.parts, grid.columns.length, grid.columns.parts, grid.firstTile},
      {.mapping = grid, .repeats = false});
}

MappingId Mappings::add(Patchwork patchwork) {
  std::erase_if(patchwork.pieces, [](const Piece& piece) { return piece.to.elements() == 0; });
  Ints key{patchwork.elements, std::to_underlying(patchwork.background)};
  bool repeating = false;
  for (Piece& piece : patchwork.pieces) {
    const auto isWhole = [&] {
      return piece.from == piece.to && piece.to.elements() == patchwork.elements &&
             elements(piece.source) == patchwork.elements;
    };
    if (isWhole()) {
      return piece.source;
    }
    shorten(piece);
    if (isWhole()) {
      return piece.source;
    }
    repeating = repeating || repeats(piece.source) || std::ranges::contains(piece.from.strides, 0);
    key.insert(key.end(), {std::to_underlying(piece.source), std::ssize(piece.to.shape), piece.from.offset,
                           piece.to.offset});
    for (const Ints* part : {&piece.to.shape, &piece.from.strides, &piece.to.strides}) {
      key.append_range(*part);
    }
  }
  return intern(std::move(key), {.mapping = std::move(patchwork), .repeats = repeating});
}

MappingId Mappings::view(MappingId source, Layout layout) {
  Layout dense = Layout::dense(layout.shape);
  const int64_t count = dense.elements();
  return add(Patchwork{.elements = count, .pieces = {{source, std::move(layout), std::move(dense)}}});
}

std::vector<MappingId> Mappings::addAll(const Mappings& other) {
  std::vector<MappingId> ids;
  const auto translate = [&](MappingId& id) {
    id = id == MappingId::None ? id : ids[std::to_underlying(id)];
  };
  for (Entry entry : other.entries_) {
    if (auto* patchwork = std::get_if<Patchwork>(&entry.mapping)) {
      std::ranges::for_each(patchwork->pieces, translate, &Piece::source);
      translate(patchwork->background);
    }
    ids.push_back(std::visit([&](const auto& mapping) { return add(mapping); }, entry.mapping));
  }
  return ids;
}

int64_t Mappings::elements(MappingId id) const {
  const auto* grid = std::get_if<Grid>(&(*this)[id]);
  return grid != nullptr ? grid->rows.length * grid->columns.length
                         : std::get<Patchwork>((*this)[id]).elements;
}

MappingId Mappings::intern(Ints key, Entry entry) {
  const auto [found, isNew] = ids_.try_emplace(std::move(key), static_cast<MappingId>(entries_.size()));
  if (isNew) {
    entries_.push_back(std::move(entry));
  }
  return found->second;
}

/// A view of a view becomes one view where strides can express that, so that a transpose which is
/// undone gives back the very mapping that it began with.
void Mappings::shorten(Piece& piece) const {
  const auto* source = std::get_if<Patchwork>(&(*this)[piece.source]);
  if (source != nullptr && source->pieces.size() == 1 &&
      source->pieces[0].to.elements() == source->elements) {
    if (std::optional<Layout> composed = source->pieces[0].from.compose(piece.from)) {
      piece.source = source->pieces[0].source;
      piece.from = std::move(*composed);
    }
  }
  std::array layouts{std::move(piece.to), std::move(piece.from)};
  straighten(layouts);
  piece.to = std::move(layouts[0]);
  piece.from = std::move(layouts[1]);
}

} // namespace graphspec
