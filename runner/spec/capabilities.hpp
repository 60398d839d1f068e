#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace graphspec::runner {

struct Case;

/// Something that a compiled program can contain only if the settings of its case provide for it.
enum class Capability : uint8_t {
  Ops,
  Training,
  BackwardPass,
  WeightUpdate,
  Replication,
  Recomputation,
  Offloading,
  Ipu,
  Stage,
  Phase,
  Tile,
};

/// One capability. For an IPU, a stage, a phase or a tile, `index` says which one.
struct RequiredCapability {
  Capability capability;
  int64_t index = 0;

  /// Explains that no case has the capability, and how to provide it.
  [[nodiscard]] std::string explainAbsence() const;
};

/// An upper bound on what the programs of one or more cases can contain.
class Capabilities {
public:
  Capabilities() = default;
  explicit Capabilities(const Case& testCase);

  [[nodiscard]] bool contains(const RequiredCapability& required) const {
    return required.index < counts_[std::to_underlying(required.capability)];
  }
  void merge(const Capabilities& other);

private:
  void raiseCount(Capability capability, int64_t count);
  void enableIf(Capability capability, bool condition) { raiseCount(capability, condition ? 1 : 0); }
  void addTrainingCapabilities(const Case& testCase);
  void addPlacementCapabilities(const Case& testCase);
  void addModelAttributeCapabilities(const Case& testCase);
  void mirrorForBackwardPass(Capability capability);

  std::array<int64_t, std::to_underlying(Capability::Tile) + 1> counts_{};
};

/// The capabilities without which an op or a tensor cannot exist.
class Requirements {
public:
  Requirements() = default;
  explicit Requirements(RequiredCapability required) { add(required); }

  void add(RequiredCapability required) { clauses_.push_back({required}); }
  /// Requires at least one of `alternatives`. One that is unset requires nothing, and so always suffices.
  void addAnyOf(const std::vector<std::optional<RequiredCapability>>& alternatives);

  [[nodiscard]] bool isEmpty() const { return clauses_.empty(); }
  /// Returns null if `available` meets every requirement.
  [[nodiscard]] const RequiredCapability* findMissing(const Capabilities& available) const;

private:
  std::vector<std::vector<RequiredCapability>> clauses_;
};

} // namespace graphspec::runner
