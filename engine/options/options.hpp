#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace graphspec {

/// Which patterns run: the default set or none, with changes.
struct PatternSelection {
  bool defaults = true;
  std::map<std::string, bool, std::less<>> changes;

  [[nodiscard]] bool enables(std::string_view pattern) const;
  bool operator==(const PatternSelection&) const = default;
};

/// Session options. `optionDefs` says what each means.
struct Options {
  bool constFold = true;
  bool constantWeights = true;
  bool mergeDuplicates = true;
  bool inplace = true;
  bool decomposeGradSum = false;
  PatternSelection patterns;
  std::string recompute = "manual";
  int64_t accumulation = 1;
  int64_t replicas = 1;
  std::string sharding = "off";
  std::optional<int64_t> executionPhases;
  std::vector<std::string> offload;
  bool pipeline = false;
  bool mergeCopies = true;
  bool outline = false;
  bool padLayout = true;
  /// Switches for what has no field here, by name: single rules, and the passes of extensions.
  std::map<std::string, bool, std::less<>> switches;
};

/// The one declaration of a setting of `Owner`. Spec loading, `--set` and `list` all follow it.
/// Its default is that of a default-constructed `Owner`. Integers must be positive.
template <typename Owner, typename... Types> struct SettingDef {
  std::string_view name;
  std::variant<Types Owner::*...> field;
  std::string_view help;
  /// The values that a string, or each in a list, may have.
  std::vector<std::string_view> choices;
};

using OptionDef = SettingDef<Options, bool, int64_t, std::optional<int64_t>, std::string,
                             std::vector<std::string>, PatternSelection>;

[[nodiscard]] std::span<const OptionDef> optionDefs();

} // namespace graphspec
