#include "runner/spec/generated_names.hpp"

#include "engine/passes/roots.hpp"
#include "runner/diagnostics/text.hpp"

#include <ranges>

namespace graphspec::runner {
namespace {

struct GeneratedWord {
  std::string_view word;
  RequiredCapability required;
};

/// Op types and roles. Those that contain "Grad" and are not listed need a backward pass.
constexpr std::array generatedWords = std::to_array<GeneratedWord>({
    {"Cofactors", {Capability::BackwardPass}},
    {"Init", {Capability::BackwardPass}},
    {"StatisticsUpdate", {Capability::Training}},
    {"GradientFactor", {Capability::WeightUpdate}},
    {"Velocity", {Capability::WeightUpdate}},
    {"SgdUpdate", {Capability::WeightUpdate}},
    {"AdamUpdate", {Capability::WeightUpdate}},
    {"Accumulate", {Capability::WeightUpdate}},
    {"Accumulator", {Capability::WeightUpdate}},
    {"AllReduce", {Capability::Replication}},
    {"ReplicaMean", {Capability::Replication}},
    {"Recompute", {Capability::Recomputation}},
    {"IpuCopy", {Capability::Ipu, 1}},
    {"Stash", {Capability::Stage}},
    {"Restore", {Capability::Stage}},
    {"Ring", {Capability::Stage}},
    {"Remote", {Capability::Offloading}},
    {"RemoteLoad", {Capability::Offloading}},
    {"RemoteStore", {Capability::Offloading}},
    {"LoadInPhase", {Capability::Offloading}},
});

std::optional<RequiredCapability> findWordRequirement(std::string_view word) {
  if (const auto* entry = std::ranges::find(generatedWords, word, &GeneratedWord::word);
      entry != generatedWords.end()) {
    return entry->required;
  }
  return word.contains("Grad") ? std::optional(RequiredCapability{Capability::BackwardPass}) : std::nullopt;
}

/// `role` is a run of letters and digits, such as "ToIpu1".
std::optional<RequiredCapability> findRoleRequirement(std::string_view role) {
  const std::string_view stem = role.substr(0, role.find_last_not_of("0123456789") + 1);
  if (stem == "ToIpu" || stem == "OnIpu") {
    const int64_t ipu = parseNumber<int64_t>(role.substr(stem.size())).value_or(1);
    return RequiredCapability{Capability::Ipu, std::max<int64_t>(ipu, 1)};
  }
  return findWordRequirement(stem);
}

/// The roles of Adam's state are common words, so they count only directly after an input or an initializer.
bool isAdamStateName(std::string_view glob, const SourceModel& source) {
  return (glob.ends_with("/Mean") || glob.ends_with("/Square")) &&
         source.model.findValue(glob.substr(0, glob.rfind('/'))) != nullptr && !source.hasNameWith(glob);
}

} // namespace

std::optional<RequiredCapability> findOpTypeRequirement(const OpDef& def, const SourceModel& source) {
  return def.domain != graphspecDomain || source.opTypes().contains(def.name) ? std::nullopt
                                                                              : findWordRequirement(def.name);
}

std::optional<RequiredCapability> findNameRequirement(std::string_view glob, const SourceModel& source) {
  if (glob.contains(passes::gradientSuffix) && !source.hasNameWith(passes::gradientSuffix)) {
    return RequiredCapability{Capability::BackwardPass};
  }
  if (source.engine != EngineKind::Graphspec || glob.find_first_of("/*") == std::string_view::npos) {
    return std::nullopt;
  }
  if (isAdamStateName(glob, source)) {
    return RequiredCapability{Capability::WeightUpdate};
  }
  std::string words(glob);
  std::ranges::replace_if(words, [](unsigned char character) { return std::isalnum(character) == 0; }, ' ');
  for (const std::string_view word : split(words, ' ')) {
    if (const auto required = findRoleRequirement(word); required && !source.hasNameWith(word)) {
      return required;
    }
  }
  return std::nullopt;
}

void addNameRequirements(const Strings& globs, const SourceModel& source, Requirements& requirements) {
  requirements.addAnyOf(globs | std::views::transform([&](const std::string& glob) {
                          return findNameRequirement(glob, source);
                        }) |
                        std::ranges::to<std::vector>());
}

} // namespace graphspec::runner
