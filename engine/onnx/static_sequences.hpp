#pragma once

#include "engine/interpret/static_values.hpp"
#include "engine/ir/builder.hpp"

namespace graphspec {

/// Exporters write `split`, `unbind`, `stack` and Python's lists as sequences. Knowing which
/// tensors those hold lets import read through them, so the model stays static and differentiable.
class StaticSequences {
public:
  /// A tensor, or a part of one that was split.
  struct Entry {
    TensorId tensor;
    /// The attributes of the Slice that gives the part; none for the whole tensor.
    Attributes slice;
    /// Whether the part loses the axis that it was cut from.
    bool squeezed = false;

    /// Adds the views that give the entry, if it needs any.
    [[nodiscard]] TensorId build(Builder& builder) const;
  };
  struct Contents {
    DType dtype;
    std::vector<Entry> entries;
  };

  StaticSequences(const Graph& graph, StaticValues& values) : graph_(graph), values_(values) {}

  /// Null if the data decides what the sequence holds, or if running its ops would fail. The next
  /// call may invalidate the result.
  [[nodiscard]] const Contents* find(TensorId sequence);
  /// From the front, if `position` is constant and in range. `slack` is 1 where the end itself is one.
  [[nodiscard]] std::optional<size_t> indexAt(TensorId position, size_t length, size_t slack);

private:
  [[nodiscard]] std::optional<Array> constantIntegers(TensorId id);
  [[nodiscard]] bool fits(TensorId tensor, DType dtype) const;
  [[nodiscard]] std::optional<Contents> madeBy(const Op& op);
  [[nodiscard]] std::optional<Contents> partsOf(const Op& split);
  [[nodiscard]] bool edit(const Op& op, Contents& contents);

  const Graph& graph_;
  StaticValues& values_;
  std::unordered_map<TensorId, std::optional<Contents>> known_;
};

/// Gives each tensor a new axis of length 1, along which a Concat then stacks them.
[[nodiscard]] std::vector<TensorId> withUnitAxis(Builder& builder, std::vector<TensorId> tensors,
                                                 int64_t axis);

} // namespace graphspec
