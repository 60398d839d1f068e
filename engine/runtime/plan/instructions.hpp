#pragma once

#include "engine/ir/graph.hpp"
#include "engine/runtime/plan/view.hpp"

namespace graphspec::runtime {

/// What an instruction can touch besides its own IPU's memory.
enum class Reach : uint8_t { Local, OtherIpu, Remote };

/// Where and when an instruction runs. Only instructions of one site can be fused.
struct Site {
  int64_t ipu = 0;
  /// 0 outside a pipeline, and for updates.
  int64_t stage = 0;
  Reach reach = Reach::Local;
  /// Skipped unless the batch updates the weights.
  bool onlyOnUpdates = false;

  bool operator==(const Site&) const = default;
};

/// An op on storage instead of values. Aliases have become views, so the order of the
/// instructions and the elements that they touch say all there is about their dependences.
struct Instruction {
  /// Null for a copy of input 0 to output 0.
  const Op* op = nullptr;
  std::vector<View> inputs;
  std::vector<View> outputs;
  Site site;
  /// The op that it carries out, in whole or in part. Null for the copy of an input or an anchor.
  const Op* origin = op;

  /// Empty for a copy, a deferred op, and an op of a user's own domain, whose name means nothing to us.
  [[nodiscard]] std::string_view type() const;
  [[nodiscard]] bool is(std::string_view name) const { return type() == name; }
  [[nodiscard]] bool hasInput(size_t index) const { return index < inputs.size() && inputs[index]; }
  [[nodiscard]] View inputOrNone(size_t index) const { return hasInput(index) ? inputs[index] : View(); }
  [[nodiscard]] const Attributes& attributes() const { return op->attributes; }
};

/// A graph's ops in their order, with a place for every tensor.
struct Listing {
  Buffers buffers;
  std::vector<Instruction> instructions;
  /// By tensor id.
  std::vector<View> views;
};

/// The layout in which an instruction would like to write an output that has a buffer of its own.
/// Only the instruction's op and inputs are known.
using LayoutChoice = Layout (*)(const Graph& graph, const Instruction& instruction, const Shape& output);

[[nodiscard]] Listing assignStorage(const Graph& graph, LayoutChoice chooseLayout);

} // namespace graphspec::runtime
