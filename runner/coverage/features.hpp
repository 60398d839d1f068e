#pragma once

#include "runner/spec/case.hpp"

#include <set>

namespace graphspec::runner {

/// Something that specs should protect.
struct Feature {
  enum class Kind : uint8_t {
    // A spec must notice when one of these is off.
    Pass,
    Pattern,
    Rule,
    BooleanOption,
    // A spec must use each of these.
    Op,
    Gradient,
    Option,
    OptimizerSetting,
  };

  Kind kind = Kind::Pass;
  /// "gelu/tanh", "ai.graphcore.Scale", "sharding=auto"
  std::string name;

  [[nodiscard]] bool isSwitch() const { return kind <= Kind::BooleanOption; }
  auto operator<=>(const Feature&) const = default;
};

using Features = std::set<Feature>;

/// Passes that no program can do without are left out.
[[nodiscard]] Features featuresOf(const Registry& registry);

/// Makes the case add to `features` as it compiles: what it uses, and each switch that could
/// make a difference to it.
void recordFeatures(Case& testCase, Features& features);

/// Takes a feature that `isSwitch`.
void switchFeatureOff(Case& testCase, const Feature& feature);

} // namespace graphspec::runner
