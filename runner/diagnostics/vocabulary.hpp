#pragma once

#include "runner/diagnostics/diagnostic.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace graphspec::runner {

/// Refuses a name that is not among `known`, with a suggestion. `noun` says what sort of name it
/// is: "option", "selector key".
[[noreturn]] void refuseUnknown(const Span& span, std::string_view noun, std::string_view name,
                                std::span<const std::string_view> known);

/// The `name` of each definition.
template <typename Definitions>
[[nodiscard]] std::vector<std::string_view> namesOf(const Definitions& definitions) {
  std::vector<std::string_view> names;
  names.reserve(definitions.size());
  for (const auto& definition : definitions) {
    names.emplace_back(definition.name);
  }
  return names;
}

/// The definition that has this `name`. Refuses an unknown one.
template <typename Definitions>
const auto* lookUp(const Definitions& definitions, const Span& span, std::string_view noun,
                   std::string_view name) {
  for (const auto& definition : definitions) {
    if (definition.name == name) {
      return &definition;
    }
  }
  refuseUnknown(span, noun, name, namesOf(definitions));
}

/// Refuses a name that is not among `known`.
void requireKnown(const Span& span, std::string_view noun, std::string_view name,
                  std::span<const std::string_view> known);

} // namespace graphspec::runner
