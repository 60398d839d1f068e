#pragma once

#include "engine/ir/graph.hpp"

#include <compare>

namespace graphspec::passes {

/// A graph's list of ops, described so that two runs of it can be compared one op at a time.
class OpSequence {
public:
  explicit OpSequence(const Graph& graph);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] const Op& operator[](size_t position) const { return *entries_[position].op; }

  /// Unset for an op that may move into a body.
  [[nodiscard]] std::optional<std::string_view> staysBecause(size_t position) const {
    return entries_[position].staysBecause;
  }

  /// Whether the run of `length` ops from `start` may take in the next op.
  [[nodiscard]] bool canGrow(size_t start, size_t length) const;
  /// Orders two equivalent runs of `length` ops by the op that follows each, and by what it reads of the
  /// run. They stay equivalent if they compare equal.
  [[nodiscard]] std::strong_ordering compareNext(size_t first, size_t second, size_t length) const;

  /// Whether that input of the op at `start + offset` comes from outside the run, and is new to it.
  [[nodiscard]] bool isNewInput(size_t start, size_t offset, size_t input) const;
  /// Whether that input is a constant of one element, the same in all runs, which their body can hold.
  [[nodiscard]] bool isSharedScalar(std::span<const uint32_t> starts, size_t offset, size_t input) const;
  /// Whether the host, or an op from position `end` on, reads the tensor.
  [[nodiscard]] bool isReadFrom(TensorId id, size_t end) const { return readUntil_[indexOf(id)] > end; }
  /// By how many the results of a run grow when it takes in the op at `start + offset`.
  [[nodiscard]] int64_t addedResults(size_t start, size_t offset) const;

private:
  /// Where an input was last mentioned: how many ops back, and as which of that op's inputs and outputs.
  struct Link {
    size_t distance = std::numeric_limits<size_t>::max();
    size_t slot = 0;
    auto operator<=>(const Link&) const = default;
  };
  struct Entry {
    const Op* op;
    /// Equal for equivalent ops. Unset for an op that must stay where it is.
    std::optional<size_t> symbol;
    std::optional<std::string_view> staysBecause;
    /// No run crosses from one region into the next.
    size_t region = 0;
    std::vector<Link> links;
    /// The positions of the producers of the tensors that this op is the last to read.
    std::vector<size_t> retires;
  };

  void assignSymbols();
  void linkInputs();
  [[nodiscard]] Link linkWithin(size_t start, size_t offset, size_t input) const;

  const Graph& graph_;
  std::vector<Entry> entries_;
  /// By tensor: the position after its last reader's.
  std::vector<size_t> readUntil_;
};

} // namespace graphspec::passes
