#include "engine/passes/inplace_obstacle.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace graphspec::passes {
namespace {

std::string describeIndices(size_t axis, size_t rank, int64_t first, int64_t last) {
  const std::string range = first == last ? std::to_string(first) : fmt::format("{}..{}", first, last);
  if (axis + 2 < rank) {
    return fmt::format("{} {} of axis {}", first == last ? "index" : "indices", range, axis);
  }
  const std::string_view noun = rank == 1 ? "element" : axis + 1 == rank ? "column" : "row";
  return fmt::format("{}{} {}", noun, first == last ? "" : "s", range);
}

/// The smallest box of the target around what the reader takes from it.
std::string describeLateReader(const InPlaceObstacle& obstacle, const Graph& graph, AliasAnalysis& aliases) {
  const Op& reader = *obstacle.other;
  const Shape& shape = graph[obstacle.target].type.shape;
  const auto readsAny = [&](const Footprint& elements) {
    return std::ranges::any_of(reader.inputs, [&](TensorId input) {
      return input != TensorId::None && aliases.reads(reader, input, elements);
    });
  };
  if (!readsAny(aliases.footprint(obstacle.target))) {
    return fmt::format("{} returns it to the host and cannot run first", reader.name);
  }
  Strings parts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto readsSlab = [&](int64_t start, int64_t count) {
      return readsAny(
          aliases.footprint(obstacle.target, Region(Layout::dense(shape).sliced(axis, start, count))));
    };
    const int64_t size = shape[axis];
    if (readsSlab(0, 1) && readsSlab(size - 1, 1)) {
      continue;
    }
    const auto counts = std::views::iota(int64_t{1}, size + 1);
    const int64_t before =
        *std::ranges::partition_point(counts, [&](int64_t count) { return !readsSlab(0, count); }) - 1;
    const int64_t behind = *std::ranges::partition_point(counts, [&](int64_t count) {
      return !readsSlab(size - count, count);
    }) - 1;
    parts.push_back(describeIndices(axis, shape.size(), before, size - 1 - behind));
  }
  return parts.empty() ? fmt::format("{} reads it too and cannot run first", reader.name)
                       : fmt::format("{} reads {} and cannot run first", reader.name, fmt::join(parts, ", "));
}

std::string_view describeLasting(const Tensor& tensor) {
  switch (tensor.kind) {
  case TensorKind::Constant: return "a constant";
  case TensorKind::Weight: return "a weight";
  default: return "kept for the next batch";
  }
}

} // namespace

std::string describe(const InPlaceObstacle& obstacle, const Graph& graph, AliasAnalysis& aliases) {
  const auto shared = [&] {
    return obstacle.shared == obstacle.target
               ? std::string("it")
               : fmt::format("it shares elements with {}, which", graph[obstacle.shared].name);
  };
  using enum InPlaceObstacle::Kind;
  switch (obstacle.kind) {
  case Rival: return describeLateReader(obstacle, graph, aliases) + ", as it is in place itself";
  case LateReader: return describeLateReader(obstacle, graph, aliases);
  case Checkpoint: return fmt::format("{} is needed to recompute {}", shared(), obstacle.other->name);
  case RepeatedElement: return "it is a view that repeats an element";
  case Lasting: return fmt::format("{} is {}", shared(), describeLasting(graph[obstacle.shared]));
  case Anchored: return shared() + " is an anchor";
  case Misaligned:
    return fmt::format("{} also reads {}, which has the same elements in other places", obstacle.writer->name,
                       graph[obstacle.shared].name);
  }
  std::unreachable();
}

} // namespace graphspec::passes
