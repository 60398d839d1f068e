#pragma once

#include "engine/ir/attributes.hpp"

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graphspec {

/// Ids index a graph's tables. They stay valid in copies of the graph and are never reused.
enum class OpId : uint32_t { None = std::numeric_limits<uint32_t>::max() };
enum class TensorId : uint32_t { None = std::numeric_limits<uint32_t>::max() };

[[nodiscard]] constexpr size_t indexOf(OpId id) { return std::to_underlying(id); }
[[nodiscard]] constexpr size_t indexOf(TensorId id) { return std::to_underlying(id); }

struct OpDef;

/// Where and when an op runs. Until the `place` pass it is what the user asked for. From then on
/// every op has an IPU, a stage if the graph is pipelined (but for its updates, which wait for
/// the pipeline to drain), and a phase if it is phased.
struct Placement {
  std::optional<int64_t> ipu;
  std::optional<int64_t> stage;
  std::optional<int64_t> phase;

  bool operator==(const Placement&) const = default;
};

/// What the user asked of one op. An op made by a pass inherits its origin's.
struct Annotations {
  /// The scheduler runs higher priorities first.
  double priority = 0;
  /// In-placing tries higher priorities first; 0 or less forbids it.
  double inplacePriority = 10;
  /// Compute this op again in the backward pass, so that its output can die early.
  bool recompute = false;
  /// Passes and patterns that must leave the op alone.
  Strings exclude;
  Placement placement;

  [[nodiscard]] bool excludes(std::string_view name) const;
  bool operator==(const Annotations&) const = default;
};

/// The part of a training step that an op belongs to.
enum class Section : uint8_t {
  Forward,
  /// A forward op's clone in the backward pass.
  Recomputed,
  Backward,
  /// Runs only on the last batch of each accumulation.
  Update,
};

/// The op's output takes the storage of its input, and changes it.
struct Overwrite {
  size_t input;
  size_t output;
};

struct Op {
  OpId id = OpId::None;
  std::string name;
  const OpDef* def = nullptr;
  /// `TensorId::None` stands for an optional input that was left out.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  Attributes attributes;
  Annotations annotations;
  Section section = Section::Forward;

  /// Set when the op is in place: the input that an elementwise op overwrites, or 0 for a view.
  std::optional<size_t> inPlace;
  /// Stored ordering constraints: these ops run first.
  std::vector<OpId> after;

  /// The passes that made and last changed the op. Pass names are static strings.
  std::string_view madeBy;
  std::string_view changedBy;

  /// The type without its in-place suffix.
  [[nodiscard]] bool is(std::string_view type) const;
  /// The type as specs see it: "Relu", "ReluInplace", "AddLhsInplace".
  [[nodiscard]] std::string typeName() const;
  /// What a random op's numbers depend on: its name or, if it is recomputed, its original's.
  [[nodiscard]] std::string_view seedName() const;
  [[nodiscard]] bool hasInput(size_t index) const {
    return index < inputs.size() && inputs[index] != TensorId::None;
  }
  [[nodiscard]] const Placement& placement() const { return annotations.placement; }
  /// An IpuCopy is on the IPU that it reads from.
  [[nodiscard]] int64_t ipu() const { return placement().ipu.value_or(0); }
  /// An in-place view: its outputs are other names for elements of its inputs.
  [[nodiscard]] bool isAlias() const;
  /// What an in-place elementwise op or a state update overwrites.
  [[nodiscard]] std::vector<Overwrite> overwrites() const;
};

} // namespace graphspec
