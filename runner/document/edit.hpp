#pragma once

#include "runner/document/value.hpp"

#include <functional>

// Values are immutable, so each of these gives a new one. A path is the parts of a dotted key.
namespace graphspec::runner {

using DottedKey = std::vector<std::string_view>;

/// Null if there is none.
[[nodiscard]] const Value* findAt(const Value& table, const DottedKey& path);
/// Makes the tables on the way.
[[nodiscard]] Value withValueAt(const Value& table, const DottedKey& path, Value value);
[[nodiscard]] Value withoutValueAt(const Value& table, const DottedKey& path);

/// The keys of a table, or the strings of a list.
[[nodiscard]] std::vector<std::string> namesIn(const Value& names);
/// Of a table, the entries whose keys `keeps` accepts; of a list, such strings.
[[nodiscard]] Value keepingNames(const Value& names, const std::function<bool(const std::string&)>& keeps);
/// The same with every key and string, at any depth, mapped.
[[nodiscard]] Value withNamesMapped(const Value& value,
                                    const std::function<std::string(const std::string&)>& map);

[[nodiscard]] Value listOf(const std::vector<std::string>& texts);

} // namespace graphspec::runner
