#pragma once

#include "engine/support/error.hpp"
#include "runner/diagnostics/text.hpp"

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace graphspec::runner {

enum class ExitStatus : uint8_t {
  Success = 0,
  /// A case failed, or a model did not compile or run.
  Failure = 1,
  /// A spec, a file or the usage is invalid.
  Invalid = 2,
};

/// Takes the value of one use of a flag, and refuses a bad one with `fail`.
using Take = std::function<void(const std::string&)>;

/// The one declaration of an argument. Parsing, `--help`, `list` and completion follow it.
struct Flag {
  /// "-o,--output", or "FILE" for a positional argument.
  std::string names;
  /// What help calls the value. Empty for a switch and for a positional argument.
  std::string value;
  std::string help;
  Take take;
  bool required = false;
  bool repeats = false;
  /// The values that a shell suggests. Without them it suggests files.
  std::function<std::vector<std::string>()> values;

  [[nodiscard]] bool isPositional() const { return !names.starts_with('-'); }
};

struct Command {
  std::string name;
  std::string help;
  std::string_view examples;
  std::vector<Flag> flags;
  /// Owns what the flags write to. Raises `SpecError` for an invalid spec or usage.
  std::function<ExitStatus()> run;
  /// Claims an argument that is meant for a library, before any flag sees it.
  std::function<bool(const std::string&)> claim;
  /// Whether its processes under `mpirun` wait for one another.
  bool spansRanks = false;

  void add(std::vector<Flag> more);
};

/// The `name` of each definition, for `Flag::values`.
[[nodiscard]] std::vector<std::string> wordsOf(const auto& definitions) {
  std::vector<std::string> words;
  words.reserve(definitions.size());
  for (const auto& definition : definitions) {
    words.emplace_back(definition.name);
  }
  return words;
}

[[nodiscard]] Take into(bool& isSet);
[[nodiscard]] Take into(std::string& text);
[[nodiscard]] Take into(std::vector<std::string>& texts);
/// Refuses an empty one, as an unset shell variable gives.
[[nodiscard]] Take intoPath(std::string& path);
/// Refuses too what looks like a flag, a spec or a model, which a forgotten value leaves in its place.
[[nodiscard]] Take intoOutputPath(std::string& path);

template <typename Number>
[[nodiscard]] Take into(Number& number, std::type_identity_t<Number> least,
                        std::type_identity_t<Number> most) {
  return [&number, least, most](const std::string& text) {
    const std::optional<Number> parsed = parseNumber<Number>(text);
    if (!parsed || !(least <= *parsed && *parsed <= most)) {
      fail("expected a number from {} to {}, found '{}'", least, most, text);
    }
    number = *parsed;
  };
}

} // namespace graphspec::runner
