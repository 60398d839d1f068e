#include "runner/document/edit.hpp"

#include <algorithm>
#include <ranges>

namespace graphspec::runner {

const Value* findAt(const Value& table, const DottedKey& path) {
  const Value* value = &table;
  for (const std::string_view key : path) {
    value = value != nullptr && value->isTable() ? value->find(key) : nullptr;
  }
  return value;
}

Value withValueAt(const Value& table, const DottedKey& path, Value value) {
  if (path.empty()) {
    return value;
  }
  Table entries = table.isTable() ? table.table() : Table();
  auto entry = std::ranges::find(entries, path[0], &Entry::key);
  if (entry == entries.end()) {
    entry = entries.insert(entry, {.key = std::string(path[0])});
  }
  entry->value = withValueAt(entry->value, {path.begin() + 1, path.end()}, std::move(value));
  return Value(std::move(entries), table.span);
}

Value withoutValueAt(const Value& table, const DottedKey& path) {
  if (findAt(table, path) == nullptr) {
    return table;
  }
  const DottedKey owner(path.begin(), path.end() - 1);
  return withValueAt(table, owner, keepingNames(*findAt(table, owner), [&](const std::string& key) {
                       return key != path.back();
                     }));
}

std::vector<std::string> namesIn(const Value& names) {
  std::vector<std::string> texts;
  if (names.isList()) {
    texts.append_range(names.list() | std::views::transform(&Value::string));
  } else {
    texts.append_range(names.table() | std::views::transform(&Entry::key));
  }
  return texts;
}

Value keepingNames(const Value& names, const std::function<bool(const std::string&)>& keeps) {
  if (names.isList()) {
    List items = names.list();
    std::erase_if(items, [&](const Value& item) { return !keeps(item.string()); });
    return Value(std::move(items), names.span);
  }
  Table entries = names.table();
  std::erase_if(entries, [&](const Entry& entry) { return !keeps(entry.key); });
  return Value(std::move(entries), names.span);
}

Value withNamesMapped(const Value& value, const std::function<std::string(const std::string&)>& map) {
  if (value.isList()) {
    auto items = value.list() |
                 std::views::transform([&](const Value& item) { return withNamesMapped(item, map); }) |
                 std::ranges::to<List>();
    return Value(std::move(items), value.span);
  }
  if (value.isTable()) {
    auto entries = value.table() | std::views::transform([&](const Entry& entry) {
                     return Entry{map(entry.key), entry.keySpan, withNamesMapped(entry.value, map)};
                   }) |
                   std::ranges::to<Table>();
    return Value(std::move(entries), value.span);
  }
  return value.isString() ? Value(map(value.string()), value.span) : value;
}

Value listOf(const std::vector<std::string>& texts) {
  auto items = texts | std::views::transform([](const std::string& text) { return Value(text); }) |
               std::ranges::to<List>();
  return Value(std::move(items));
}

} // namespace graphspec::runner
