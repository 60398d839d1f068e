#pragma once

#include "runner/diagnostics/diagnostic.hpp"

#include <nlohmann/json.hpp>

namespace graphspec::runner {

using OrderedJson = nlohmann::ordered_json;

/// On one line. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] inline std::string jsonText(const OrderedJson& json) {
  return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

/// An object with room for this many fields. One that outgrows its room copies all that it holds.
[[nodiscard]] OrderedJson objectWithRoom(size_t fields);

[[nodiscard]] OrderedJson toJson(const Diagnostic& diagnostic);

} // namespace graphspec::runner
