#include "engine/device/tile_map.hpp"
#include "runner/check/expectations.hpp"
#include "runner/check/op_notes.hpp"
#include "runner/check/tile_text.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/spec/bound.hpp"

namespace graphspec::runner {
namespace {

/// The mapping of the named tensor. If there is none, says so and gives `None`.
MappingId mappingNamed(const Inspection& inspection, const std::string& name, const Span& span) {
  const TileMap& map = tileMapOf(inspection.graph);
  const TensorId id = inspection.graph.findTensor(name);
  if (id == TensorId::None) {
    inspection.refute(span, fmt::format("tensor '{}': expected it to exist, but it does not", name),
                      notesOnRemoval(inspection.graph, name));
  } else if (map[id] == MappingId::None) {
    inspection.refute(span, fmt::format("tensor '{}' is on no tile: {}", name,
                                        inspection.graph[id].remote ? "it is in remote memory"
                                                                    : "its shape is only known at run time"));
  }
  return map[id];
}

TileIntervals readIntervals(const Value& table) {
  TileIntervals listed;
  for (const auto& [key, span, intervals] : table.table()) {
    const std::optional<int64_t> tile = parseNumber<int64_t>(key);
    if (!tile || *tile < 0) {
      invalid(span, "expected the number of a tile, found '{}'", key);
    }
    for (const Value& interval : intervals.list()) {
      if (!interval.isList() || interval.list().size() != 2) {
        interval.refuse("an interval, [begin, end]");
      }
      const int64_t begin = interval.list()[0].integerFrom(0);
      if (interval.list()[1].integer() <= begin) {
        invalid(interval.span, "this interval is empty; its end is not included");
      }
      listed.push_back({.begin = begin, .end = interval.list()[1].integer(), .tile = *tile});
    }
  }
  std::ranges::stable_sort(listed, {}, &TileInterval::begin);
  TileIntervals joined;
  for (const TileInterval& next : listed) {
    if (!joined.empty() && joined.back().end == next.begin && joined.back().tile == next.tile) {
      joined.back().end = next.end;
    } else {
      joined.push_back(next);
    }
  }
  return joined;
}

/// Refutes with the first tensor whose mapping is not that of the group's first.
void compareGroup(const Inspection& inspection, const Span& span, const Strings& names,
                  MappingReader& reader) {
  const MappingId first = mappingNamed(inspection, names[0], span);
  for (const std::string& name : std::span(names).subspan(1)) {
    const MappingId other = mappingNamed(inspection, name, span);
    if (first == MappingId::None || other == MappingId::None || first == other ||
        reader.intervals(first) == reader.intervals(other)) {
      continue;
    }
    inspection.refute(span, fmt::format("expected '{}' and '{}' to have the same mapping", names[0], name),
                      notesOnDifferingTiles(names[0] + " has", reader.intervals(first), name + " has",
                                            reader.intervals(other)));
    return;
  }
}

void compareByShape(const Inspection& inspection, const Span& span) {
  const Graph& graph = inspection.graph;
  const TileMap& map = tileMapOf(graph);
  std::map<std::pair<int64_t, Shape>, Strings> groups;
  for (const TensorId id : graph.tensors()) {
    const Tensor& tensor = graph[id];
    const bool isHeld = tensor.producer != OpId::None || !tensor.isUnused();
    if (map[id] != MappingId::None && isHeld && tensor.kind != TensorKind::Constant &&
        tensor.type.elements() > 1) {
      groups[{graph.ipuOf(id), tensor.type.shape}].push_back(tensor.name);
    }
  }
  std::erase_if(groups, [](const auto& group) { return group.second.size() < 2; });
  if (groups.empty()) {
    inspection.refute(span, "same_mapping compares nothing: no two tensors on one IPU have the same shape");
  }
  MappingReader reader(map.mappings);
  for (const auto& [key, names] : groups) {
    compareGroup(inspection, span, names, reader);
  }
}

bool hasNoElement(const Graph& graph, const std::string& name) {
  const TensorId id = graph.findTensor(name);
  return id != TensorId::None && !graph[id].type.isDynamic() && graph[id].type.elements() == 0;
}

/// With one tile, every mapping of a tensor is the same.
void requireSeveralTiles(const Span& span, Block& block) {
  block.addFailureCondition({.span = span, .requirements = Requirements({Capability::Tile, 1})});
}

void readGroup(const Value& group, Block& block) {
  if (!group.isList()) {
    group.refuse(R"(a group of tensors, such as ["w", "w.grad"])");
  }
  Strings names;
  for (const Value& name : group.list()) {
    block.source().checkTensorName(name.string(), name.span);
    if (!std::ranges::contains(names, name.string())) {
      names.push_back(name.string());
    }
  }
  block.add(group.span, Needs::Decisions, [names, span = group.span](const Inspection& inspection) {
    if (names.size() < 2) {
      inspection.refute(span, "same_mapping compares nothing: this group has fewer than two tensors");
      return;
    }
    if (std::ranges::all_of(names, std::bind_front(hasNoElement, std::cref(inspection.graph)))) {
      inspection.refute(span, "same_mapping compares nothing: this group's tensors are empty");
      return;
    }
    MappingReader reader(tileMapOf(inspection.graph).mappings);
    compareGroup(inspection, span, names, reader);
  });
}

} // namespace

void readTilesUsed(const Entry& field, const std::string& tensor, Block& block) {
  const Bound bound(field.value);
  block.addFailureCondition(
      {.span = field.span(),
       .constantReason = explainIfAlwaysTrue(bound, "tiles_used", block.testCase.config.device.tilesPerIpu)});
  block.add(field.span(), Needs::Decisions, [tensor, bound, span = field.span()](const Inspection& whole) {
    const Inspection inspection = whole.within(scopeOf(whole.graph, tensor));
    const MappingId mapping = mappingNamed(inspection, tensor, span);
    if (mapping == MappingId::None) {
      return;
    }
    MappingReader reader(tileMapOf(inspection.graph).mappings);
    if (const int64_t used = std::ssize(reader.shares(mapping)); !bound.admits(used)) {
      inspection.refute(
          span, fmt::format("tensor '{}': expected tiles_used {}, found {}", tensor, bound.text(), used));
    }
  });
}

void readMapping(const Entry& field, const std::string& tensor, Block& block) {
  block.add(field.span(), Needs::Decisions,
            [tensor, expected = readIntervals(field.value), span = field.span()](const Inspection& whole) {
              const Inspection inspection = whole.within(scopeOf(whole.graph, tensor));
              const MappingId mapping = mappingNamed(inspection, tensor, span);
              MappingReader reader(tileMapOf(inspection.graph).mappings);
              if (mapping != MappingId::None && reader.intervals(mapping) != expected) {
                inspection.refute(
                    span, fmt::format("tensor '{}': its mapping is not the expected one", tensor),
                    notesOnDifferingTiles("expected", expected, "found", reader.intervals(mapping)));
              }
            });
}

Form sameMappingForm() { return form::list<form::list<form::string>>() | form::oneOf({"by_shape"}); }

void readSameMapping(const Entry& entry, Block& block) {
  const Span span = entry.span();
  requireSeveralTiles(span, block);
  if (entry.value.isString()) {
    requireKnown(entry.value.span, "same_mapping value", entry.value.string(), sameMappingForm().words);
    block.add(span, Needs::Decisions,
              [span](const Inspection& inspection) { compareByShape(inspection, span); });
  } else if (entry.value.list().empty()) {
    block.add(span, Needs::Decisions, [span](const Inspection& inspection) {
      inspection.refute(span, "same_mapping compares nothing: it has no group");
    });
  } else {
    for (const Value& group : entry.value.list()) {
      readGroup(group, block);
    }
  }
}

} // namespace graphspec::runner
