#pragma once

#include "engine/analysis/region.hpp"
#include "engine/ir/graph.hpp"

#include <map>

// An *alias* is an in-place view op. A *root* is a tensor that holds elements of its own: any that
// no alias produces, and an alias's output for its padding. The output of an overwriting op is a
// new root, since it is a new value, though it lives in old storage.
namespace graphspec {

/// Elements of roots.
class Footprint {
public:
  void add(TensorId root, const Region& region);
  void add(const Footprint& other);

  [[nodiscard]] const std::map<TensorId, Region>& regions() const { return regions_; }
  [[nodiscard]] int64_t count() const;
  [[nodiscard]] bool intersects(const Footprint& other) const;

private:
  std::map<TensorId, Region> regions_;
};

/// Traces elements through chains of aliases back to their roots, exactly and on demand.
class AliasAnalysis {
public:
  explicit AliasAnalysis(const Graph& graph) : graph_(graph) {}

  [[nodiscard]] const Footprint& footprint(TensorId id);
  [[nodiscard]] Footprint footprint(TensorId id, const Region& region);
  /// Whether `reader` takes any of `elements` from its input `id`. A copying view reads only
  /// what it carries, and an alias reads nothing.
  [[nodiscard]] bool reads(const Op& reader, TensorId id, const Footprint& elements);
  /// Whether strides show that element i of `a` is element i of `b`, for all i.
  [[nodiscard]] bool identical(TensorId a, TensorId b);

  /// `from` and every tensor that aliases make from them.
  [[nodiscard]] std::vector<TensorId> withViews(std::vector<TensorId> from) const;
  /// Drops what is known of tensors that come from an op whose aliasing has changed.
  void forget(std::span<const TensorId> tensors);

  /// The blocks of a view op, by output.
  [[nodiscard]] const std::vector<std::vector<Transfer>>& transfers(const Op& view);

private:
  struct Traced {
    Footprint footprint;
    /// The longest chain of aliases above the tensor.
    size_t depth = 0;
  };
  /// Parts of tensors that are still to trace, deepest first so that paths which meet are merged.
  using Frontier = std::map<std::pair<size_t, TensorId>, Region, std::greater<>>;

  [[nodiscard]] const Op* aliasOf(TensorId id) const;
  [[nodiscard]] std::span<const Transfer> transfersInto(const Op& alias, TensorId output);
  void stepBack(TensorId id, const Region& region, Frontier& frontier, Footprint& result);
  [[nodiscard]] Footprint trace(TensorId id, const Region& region);
  [[nodiscard]] std::optional<std::pair<TensorId, Layout>> stridedView(TensorId id);

  const Graph& graph_;
  std::unordered_map<TensorId, Traced> traced_;
  std::unordered_map<OpId, std::vector<std::vector<Transfer>>> transfers_;
};

/// Whether two tensors have an element in the same storage, through views and overwrites.
[[nodiscard]] bool sharesStorage(const Graph& graph, TensorId a, TensorId b);

} // namespace graphspec
