#include "runner/diagnostics/vocabulary.hpp"

#include "engine/support/suggest.hpp"

#include <algorithm>

namespace graphspec::runner {

void refuseUnknown(const Span& span, std::string_view noun, std::string_view name,
                   std::span<const std::string_view> known) {
  // TOML reads an unquoted x.grad as the key grad in the table x.
  const std::string hint = name == "grad" && noun.ends_with("key")
                               ? "; a name with a dot needs quotes, as in \"x.grad\""
                               : suggestion(name, known);
  invalid(span, "unknown {} '{}'{}", noun, name, hint);
}

void requireKnown(const Span& span, std::string_view noun, std::string_view name,
                  std::span<const std::string_view> known) {
  if (!std::ranges::contains(known, name)) {
    refuseUnknown(span, noun, name, known);
  }
}

} // namespace graphspec::runner
